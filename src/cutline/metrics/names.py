"""The list of metrics, and where to add one.

A metric is a `Statistic`: a row of numbers for each sample, and a formula over their sums. From
that alone it gets its intervals, paired tests and subsets. For a mean, `statistic.ratio` makes one,
and multiplies it by 100 as every score is.

    overlap.py    BLEU-4, ROUGE-L and CIDEr, which are always computed
    entities.py   the formulas of every precision, recall and F1 of names
    meteor.py     METEOR's formula and program
    optional.py   a scorer for each metric that `--metric` asks for

To add a metric to `score`, `compare`, `analyse` and studies:

1. Give its name and its label in `FURTHER_METRICS`, below.
2. Write its scorer in `optional.py`, and list that in `SCORERS` there.
3. Say what it means in `report/glossary.py`, in `docs/scoring.md` and in the help of `--metric`
   (`cli/scores.py`). A citation, or a setting for the signature, goes in `report/paper/folder.py`.

Higher is taken to be better.
"""

import re
from collections.abc import Sequence

from cutline.core.errors import InputError
from cutline.metrics.entities import ENTITY_METRICS, F1_METRICS, RARE_METRICS
from cutline.metrics.overlap import TEXT_METRICS

METRICS = TEXT_METRICS + ENTITY_METRICS
"""The seven that come unasked."""
FURTHER_METRICS = {
    "entity_f1": "entity F1",
    "person_f1": "name F1",
    "rare_name_precision": "rare name precision",
    "rare_name_recall": "rare name recall",
    "meteor": "METEOR",
    "clip_score": "CLIPScore",
}
"""Those computed on request, with their labels, in the order of the tables."""
DEFAULT_CLIP_MODEL = "openai/clip-vit-base-patch32"

_ALIASES = {
    "f1": F1_METRICS,
    "name_f1": ("person_f1",),
    "rare": RARE_METRICS,
    "rare_name": RARE_METRICS,
    "rare_names": RARE_METRICS,
    "clip": ("clip_score",),
}


def metric_names(typed: Sequence[str]) -> tuple[str, ...]:
    """The further metrics that were meant, each once and in the order of the tables."""
    known = {name: (name,) for name in (*METRICS, *FURTHER_METRICS)} | _ALIASES
    meanings = {_plain(name): meant for name, meant in known.items()}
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
