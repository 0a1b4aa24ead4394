"""The names of the metrics that are computed only on request."""

import re
from collections.abc import Sequence

from cutline.core.errors import InputError
from cutline.metrics.entities import ENTITY_METRICS, F1_METRICS, RARE_METRICS
from cutline.metrics.overlap import TEXT_METRICS

FURTHER_METRICS = {
    "entity_f1": "entity F1",
    "person_f1": "name F1",
    "rare_name_precision": "rare name precision",
    "rare_name_recall": "rare name recall",
    "meteor": "METEOR",
    "clip_score": "CLIPScore",
}
DEFAULT_CLIP_MODEL = "openai/clip-vit-base-patch32"

_MEANINGS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys((*TEXT_METRICS, *ENTITY_METRICS), ()),  # these come unasked
    **{name: (name,) for name in FURTHER_METRICS},
    "f1": F1_METRICS,
    "name_f1": ("person_f1",),
    "rare": RARE_METRICS,
    "rare_name": RARE_METRICS,
    "rare_names": RARE_METRICS,
    "clip": ("clip_score",),
}


def metric_names(typed: Sequence[str]) -> tuple[str, ...]:
    """The further metrics that were meant, each once and in the order of the tables."""
    meanings = {_plain(name): meant for name, meant in _MEANINGS.items()}
    wanted: set[str] = set()
    for text in [typed] if isinstance(typed, str) else typed:
        for name in filter(None, map(str.strip, str(text).split(","))):
            if _plain(name) not in meanings:
                raise InputError(
                    f"Unknown metric {name!r}. Use {', '.join(FURTHER_METRICS)}, or f1, rare or "
                    "clip for short."
                )
            wanted.update(meanings[_plain(name)])
    return tuple(name for name in FURTHER_METRICS if name in wanted)


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())
