"""How a run's captions are scored. No fit and no caption depends on it."""

from typing import Any

from pydantic import field_validator

from cutline.scoring.entities import MATCHINGS
from cutline.scoring.further import DEFAULT_CLIP_MODEL, metric_names
from cutline.support.settings import ModelName, Settings


class ScoringSettings(Settings):
    matching: str = "tell"
    metrics: tuple[str, ...] = ()
    """Those beyond the seven."""
    clip_model: ModelName = DEFAULT_CLIP_MODEL

    @property
    def changed(self) -> dict[str, Any]:
        """Keys hold only these, so that a run from before there were any keeps its report."""
        return self.model_dump(exclude_defaults=True)

    @field_validator("matching")
    @classmethod
    def _is_a_matching(cls, name: str) -> str:
        if name not in MATCHINGS:
            raise ValueError(f"choose from {', '.join(MATCHINGS)}")
        return name

    @field_validator("metrics", mode="before")
    @classmethod
    def _are_metrics(cls, names: Any) -> tuple[str, ...]:
        return metric_names(names)
