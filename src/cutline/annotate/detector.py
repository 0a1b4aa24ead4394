"""Finding people with any Hugging Face COCO detector, into a cache keyed by the photo's pixels."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from PIL import Image
from pydantic import Field

from cutline.annotate.cache import AnnotationCache
from cutline.corpus.sample import Box
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.pretrained import load_pretrained
from cutline.support.settings import ModelName, Settings

PHOTOS_BETWEEN_SAVES = 16
DUPLICATE_OVERLAP = 0.6  # intersection over union, as in the paper's script
LONGER_SIDE_LIMIT = 1333 / 800  # as a multiple of the shorter, the usual for COCO detectors


class DetectorSettings(Settings):
    name: ModelName = "facebook/detr-resnet-50"
    threshold: float = Field(0.3, gt=0, lt=1)
    size: int | None = Field(None, ge=64)
    """The shorter side that photos are scaled to. None keeps the detector's own choice."""


class Detector:
    """Its model loads on the first photo that the cache does not know."""

    def __init__(self, settings: DetectorSettings, device: str | None = None) -> None:
        self.settings = settings
        self._device = device

    @cached_property
    def signature(self) -> str:
        settings = self.settings
        size = f"{settings.size} px" if settings.size else "its own size"
        return f"{hub.revision(settings.name)}, threshold {settings.threshold}, at {size}"

    def detect(self, photos: Mapping[str, Callable[[], Image.Image]]) -> dict[str, tuple[Box, ...]]:
        """`photos` maps a hash of each photo's pixels to a function that loads it."""
        found = AnnotationCache("people", self.signature).get(
            list(photos),
            lambda keys: [self._people_in(photos[key]()) for key in keys],
            batch_size=PHOTOS_BETWEEN_SAVES,
        )
        boxes = (tuple(Box(*corners) for corners in people) for people in found)
        return dict(zip(photos, boxes, strict=True))

    def _people_in(self, image: Image.Image) -> list[list[float]]:
        """One photo at a time: padding to a neighbour's shape would change the boxes."""
        import torch
        from torchvision.ops import nms

        processor, model, person = self._loaded
        inputs = processor(images=image, return_tensors="pt").to(model.device)
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            [found] = processor.post_process_object_detection(
                model(**inputs), threshold=self.settings.threshold, target_sizes=[(1, 1)]
            )
        is_person = found["labels"] == person
        boxes = found["boxes"][is_person].clamp(0, 1).cpu()
        return boxes[nms(boxes, found["scores"][is_person].cpu(), DUPLICATE_OVERLAP)].tolist()

    @cached_property
    def _loaded(self) -> tuple[Any, Any, int]:
        import torch
        from transformers import AutoImageProcessor

        name, size = self.settings.name, self.settings.size
        model = load_pretrained(name, "AutoModelForObjectDetection")
        labels = {label.lower(): index for index, label in model.config.id2label.items()}
        if "person" not in labels:
            raise InputError(f"{name} has no class called person. Name a COCO detector.")
        processor = AutoImageProcessor.from_pretrained(hub.fetch(name), trust_remote_code=False)
        if size and processor.size.get("shortest_edge"):
            processor.size = {
                "shortest_edge": size,
                "longest_edge": round(size * LONGER_SIDE_LIMIT),
            }
        elif size:
            processor.size = {"height": size, "width": size}
        device = self._device or torch.accelerator.current_accelerator(check_available=True)
        return processor, model.eval().to(device or "cpu"), labels["person"]
