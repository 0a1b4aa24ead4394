"""The weights that rank sentences, which benchmarks/selection.py fits. No model runs here."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from cutline.conditions.sentence_features import candidates, is_placed
from cutline.corpus.sample import Sample
from cutline.support.files import digest

MATCHER = "google/siglip-base-patch16-224"
"""The photo's weight is on the scale of this model's cosines."""
WEIGHTS = Path(__file__).with_name("sentence_weights.json")
SHORTLIST = 8
"""How many of the best sentences are compared with the photo, which is the costly step."""
NOTES_WEIGHT = 3.0
"""Set by hand, since no corpus has notes: one rare name outweighs any usual distance."""
RECIPE_VERSION = 1
"""Raised by any change to the features, the ranking or the trimming, so that runs are redone."""

PhotoFits = Callable[[list[str]], list[float]]
"""From texts to each one's cosine with a photo."""


@dataclass(frozen=True)
class RankedSentence:
    text: str
    paragraph: int
    merit: float
    """Comparable only within one ranking."""


def ranking(sample: Sample, notes: str, photo_fits: PhotoFits | None) -> list[RankedSentence]:
    ranked = _by_text(sample, notes)
    if photo_fits is None or len(ranked) < 2:
        return ranked
    fits = photo_fits([one.text for one in ranked[:SHORTLIST]])
    # Counted from the worst fit, so that the shortlist stays ahead of the rest.
    gains = [stored_weights()["photo"] * (fit - min(fits)) for fit in fits]
    raised = [replace(one, merit=one.merit + n) for one, n in zip(ranked, gains, strict=False)]
    return sorted(raised, key=lambda one: -one.merit) + ranked[SHORTLIST:]


def ranker_revision() -> str:
    return digest(RECIPE_VERSION, stored_weights(), SHORTLIST, NOTES_WEIGHT)


@cache
def stored_weights() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))


def _by_text(sample: Sample, notes: str) -> list[RankedSentence]:
    weights = stored_weights()["placed" if is_placed(sample) else "unplaced"]
    scored = [
        RankedSentence(
            one.text,
            one.paragraph,
            sum(weight * one.features[name] for name, weight in weights.items())
            + NOTES_WEIGHT * one.shared_with_notes,
        )
        for one in candidates(sample, notes)
    ]
    distinct: dict[str, RankedSentence] = {}
    for one in sorted(scored, key=lambda one: -one.merit):
        distinct.setdefault(one.text, one)
    return list(distinct.values())
