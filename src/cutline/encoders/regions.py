"""A vector for each face and each object in a photo."""

import torch
from PIL import Image
from torch import Tensor

from cutline.annotate.detector import Detector
from cutline.conditions.boxes import in_pixels
from cutline.conditions.conditioned import IS_CROPPED, Photo
from cutline.conditions.stored_vectors import NO_FACES
from cutline.corpus.sample import FACE_WIDTH, FACES, OBJECTS
from cutline.encoders.base import FrozenEncoder
from cutline.encoders.cache import FeatureCache
from cutline.encoders.image import ImageEncoder
from cutline.encoders.runtime import Runtime
from cutline.support.errors import InputError

MOST_FACES = 4
MOST_OBJECTS = 64


class StoredFaces(FrozenEncoder[Photo]):
    """Gives (batch, faces, width), the largest first. Nothing here looks at a face."""

    width = FACE_WIDTH

    def __init__(self, runtime: Runtime) -> None:
        super().__init__(runtime, FeatureCache(0))

    def _encode(self, items: list[Photo]) -> list[Tensor]:
        found = []
        for photo in items:
            faces = torch.empty(0, self.width) if photo.is_blank else _stored(photo, FACES, self)
            if faces is None:
                raise InputError(NO_FACES)
            found.append(faces[:MOST_FACES])
        return found


class Objects(FrozenEncoder[Photo]):
    """Gives (batch, objects, width): those stored with the photo, or else those found in it."""

    def __init__(self, images: ImageEncoder, detector: Detector, reads_stored: bool) -> None:
        super().__init__(images.runtime, images.cache)
        self.width = images.width
        self._images, self._detector, self._reads_stored = images, detector, reads_stored

    def _encode(self, items: list[Photo]) -> list[Tensor]:
        found = {photo: torch.empty(0, self.width) for photo in items if photo.is_blank}
        for photo in items if self._reads_stored else ():
            if (stored := _stored(photo, OBJECTS, self)) is not None:
                found[photo] = stored[:MOST_OBJECTS]
        frames = {photo: photo.uncropped or photo.load for photo in items if photo not in found}
        # The detector has a precision of its own.
        with torch.autocast(self.runtime.device.type, enabled=False):
            keyed = {photo.key: load for photo, load in frames.items()}
            boxes = self._detector.objects(keyed) if keyed else {}
        for photo, load in frames.items():
            frame = load()
            crops = [frame.crop(in_pixels(box, frame)) for box in boxes[photo.key][:MOST_OBJECTS]]
            found[photo] = self._pooled([crop for crop in crops if min(crop.size)])
        return [found[photo] for photo in items]

    def _pooled(self, crops: list[Image.Image]) -> Tensor:  # (crops, width)
        size = self._images.settings.size
        squares = [crop.resize((size, size), Image.Resampling.BILINEAR) for crop in crops]
        for square in squares:
            square.info[IS_CROPPED] = True
        regions = self._images.uncached(list(map(Photo.of, squares)))
        return torch.stack(regions).mean(dim=1) if regions else torch.empty(0, self.width)


def _stored(photo: Photo, kind: str, encoder: FrozenEncoder[Photo]) -> Tensor | None:
    vectors = photo.stored(kind) if photo.stored else None
    if vectors is None:
        return None
    if len(vectors) and vectors.shape[1] != encoder.width:
        remedy = "Use the image encoder that made them, or set detect_objects = true"
        raise InputError(
            f"The corpus's vectors of {kind} have width {vectors.shape[1]}, and this model reads "
            f"{encoder.width}. {remedy if kind == OBJECTS else 'Import the original dump'}."
        )
    return torch.tensor(vectors).reshape(len(vectors), encoder.width)
