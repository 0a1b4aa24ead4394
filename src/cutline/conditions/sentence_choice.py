"""Which sentences of an article say most about a photo. benchmarks/selection.py fits weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

from cutline.conditions.conditioned import Photo
from cutline.conditions.sentence_features import candidates, is_placed
from cutline.corpus.sample import Sample
from cutline.support.files import digest

if TYPE_CHECKING:
    from cutline.annotate.matching import Matcher

MATCHER = "google/siglip-base-patch16-224"
WEIGHTS = Path(__file__).with_name("sentence_weights.json")
SHORTLIST = 8
"""How many of the best sentences are compared with the photo, which is the costly step."""
NOTES_WEIGHT = 3.0
"""Set by hand, since no corpus has notes: one rare name outweighs any usual distance."""
RECIPE_VERSION = 1
"""Raised by any change to the features, the ranking or the trimming, so that runs are redone."""
_ONE_MATCH = Lock()  # or each of a loader's threads would load the model


@dataclass(frozen=True)
class RankedSentence:
    text: str
    paragraph: int
    merit: float
    """Comparable only within one ranking."""


def ranked_sentences(
    sample: Sample, *, notes: str = "", photo: Photo | None = None, matcher: "Matcher | None" = None
) -> list[RankedSentence]:
    """Best first, each text once. Of a long article, only those near the photo or the notes.

    With a photo, `matcher` reorders the best few. It is SigLIP unless another is given.
    """
    weights = stored_weights()["placed" if is_placed(sample) else "unplaced"]
    ranked = ranked_by(weights, sample, notes)
    if photo is None or len(ranked) < 2:
        return ranked
    fits = photo_fits([one.text for one in ranked[:SHORTLIST]], photo, matcher)
    # Counted from the worst fit, so that the shortlist stays ahead of the rest.
    gains = [stored_weights()["photo"] * (fit - min(fits)) for fit in fits]
    raised = [replace(one, merit=one.merit + n) for one, n in zip(ranked, gains, strict=False)]
    return sorted(raised, key=lambda one: -one.merit) + ranked[SHORTLIST:]


def ranked_by(
    weights: Mapping[str, float], sample: Sample, notes: str = ""
) -> list[RankedSentence]:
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


def photo_fits(texts: list[str], photo: Photo, matcher: "Matcher | None" = None) -> list[float]:
    """Each text's cosine with the photo."""
    with _ONE_MATCH:
        matcher = matcher or _usual_matcher(MATCHER)
        return list(map(float, matcher.texts(texts) @ matcher.photos({photo.key: photo.load})[0]))


def ranker_revision() -> str:
    return digest(RECIPE_VERSION, stored_weights(), SHORTLIST, NOTES_WEIGHT)


@cache
def stored_weights() -> dict[str, Any]:
    return dict(json.loads(WEIGHTS.read_bytes()))


@cache
def _usual_matcher(name: str) -> "Matcher":
    from cutline.annotate.matching import Matcher

    return Matcher(name)
