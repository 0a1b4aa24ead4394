"""A frozen image backbone with its preprocessing."""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cutline.conditions.conditioned import IS_CROPPED, Photo
from cutline.encoders.backbones import Backbone
from cutline.encoders.base import FrozenEncoder
from cutline.encoders.cache import FeatureCache
from cutline.encoders.runtime import Runtime, upload
from cutline.encoders.settings import ImageEncoderSettings
from cutline.support.errors import InputError

PIXELS_PER_CPU_CALL = 8 * 224**2
PHOTOS_PER_ACCELERATOR_CALL = 16
PHOTOS_PER_CALIBRATION_BATCH = 32


def centre_crop(image: Image.Image, settings: ImageEncoderSettings) -> Image.Image:
    size = settings.size
    shorter = size if image.info.get(IS_CROPPED) else round(size / settings.crop)
    width, height = (side * shorter // min(image.size) for side in image.size)
    left, top = round((width - size) / 2), round((height - size) / 2)
    if image.size != (width, height):
        image = image.resize((width, height), Image.Resampling.LANCZOS)
    return image.crop((left, top, left + size, top + size))


class ImageEncoder(FrozenEncoder[Photo]):
    """Gives (batch, regions, width)."""

    def __init__(
        self,
        backbone: Backbone,
        settings: ImageEncoderSettings,
        runtime: Runtime,
        cache: FeatureCache,
    ) -> None:
        super().__init__(runtime, cache)
        self.settings = settings
        # Convolution kernels are picked by batch size, so a fixed one keeps each photo's features
        # the same whichever photos it is encoded with.
        on_cpu = min(max(PIXELS_PER_CPU_CALL // settings.size**2, 8), 32)
        self.items_per_call = (
            on_cpu if runtime.device.type == "cpu" else PHOTOS_PER_ACCELERATOR_CALL
        )
        self.backbone = backbone.eval().requires_grad_(False).to(runtime.device)
        self.backbone.to(memory_format=torch.channels_last)
        probe = self.pixels([Photo.of(Image.new("RGB", (settings.size, settings.size)))])
        try:
            self.width = self.backbone(probe).shape[-1]
        except (RuntimeError, ValueError) as error:
            raise InputError(
                f"{settings.name} fails on a photo of {settings.size} pixels "
                f"({str(error).splitlines()[0]}). Set its `size` to the one it was trained at."
            ) from error

    def cropped(self, photo: Photo) -> Photo:
        """The same photo to this encoder, with its decoding and resizing done."""
        crop = centre_crop(photo.load(), self.settings)
        crop.info[IS_CROPPED] = True
        return replace(photo, load=lambda: crop, uncropped=photo.uncropped or photo.load)

    def pixels(self, photos: list[Photo]) -> Tensor:
        """Normalised crops, (batch, 3, size, size), laid out channels last."""
        crops = np.stack([np.asarray(centre_crop(photo.load(), self.settings)) for photo in photos])
        scaled = upload(crops, self.runtime.device) / 255
        mean, deviation = upload([self.backbone.mean, self.backbone.deviation], scaled.device)
        return ((scaled - mean) / deviation).permute(0, 3, 1, 2)

    @torch.no_grad()
    def calibrate(self, photos: list[Photo]) -> None:
        """Give a random network's batch norms the statistics of `photos`.

        With their initial ones, activations grow through the layers until they overflow.
        """
        for module in self.backbone.modules():
            if isinstance(module, torch.nn.BatchNorm2d):
                module.reset_parameters()  # timm starts some scales at zero, muting whole blocks
                module.momentum = None  # a plain average over the batches
                module.train()
        for start in range(0, len(photos), PHOTOS_PER_CALIBRATION_BATCH):
            batch = photos[start : start + PHOTOS_PER_CALIBRATION_BATCH]
            self.backbone(self.pixels(batch * 2 if len(batch) == 1 else batch))
        self.backbone.eval()

    def uncached(self, photos: list[Photo]) -> list[Tensor]:
        """For parts of a photo, whose regions are not worth keeping."""
        return self._encode(photos)

    def _encode(self, items: list[Photo]) -> list[Tensor]:
        rows = self.items_per_call
        encoded: list[Tensor] = []
        for start in range(0, len(items), rows):
            photos = items[start : start + rows]
            pixels = self.pixels(photos + photos[:1] * (rows - len(photos)))
            encoded += self.backbone(pixels)[: len(photos)].contiguous().unbind()
        return encoded
