"""One captioner as trained."""

from dataclasses import dataclass
from typing import Any

from cutline.conditions.registry import CONDITIONS
from cutline.conditions.source import Readers
from cutline.models.settings import Blueprint
from cutline.training.settings import TrainingSettings


@dataclass(frozen=True)
class Fit:
    name: str
    model: str
    vision: str
    condition: str
    seed: int
    blueprint: Blueprint
    training: TrainingSettings

    @property
    def folder(self) -> str:
        return f"checkpoints/{self.name}"

    @property
    def text(self) -> tuple[object, ...]:
        """Equal for fits that read the same articles through the same encoder."""
        captioner, changes = self.blueprint.captioner, CONDITIONS[self.condition].changes
        return captioner.text_encoder, captioner.context, changes == "text" and self.condition

    def record(self, readers: Readers) -> dict[str, Any]:
        """The data and settings that it is trained with."""
        subset, annotators = readers.subset, readers.annotators
        detects = self.blueprint.detector and not subset.corpus.supplies_boxes
        return {
            "corpus": subset.corpus.fingerprint,
            "limit": subset.limit,
            "settings": self.training.model_dump(mode="json"),
            "tagger": annotators.tagger.signature if self.blueprint.tagger else None,
            "detector": annotators.detector.signature if detects else None,
        }
