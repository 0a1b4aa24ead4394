"""How a run's captions are scored. No fit and no caption depends on it."""

from pydantic import field_validator

from cutline.annotate.further_metrics import DEFAULT_CLIP_MODEL, metric_names
from cutline.scoring.entities import MATCHINGS
from cutline.support.settings import ModelName, Settings


class ScoringSettings(Settings):
    matching: str = "tell"
    metrics: tuple[str, ...] = ()
    """Those beyond the seven."""
    clip_model: ModelName = DEFAULT_CLIP_MODEL

    @field_validator("matching")
    @classmethod
    def _is_a_matching(cls, name: str) -> str:
        if name not in MATCHINGS:
            raise ValueError(f"choose from {', '.join(MATCHINGS)}")
        return name

    @field_validator("metrics")
    @classmethod
    def _are_metrics(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return metric_names(names)
