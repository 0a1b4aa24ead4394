"""Which sentences of an article say most about a photo."""

from functools import cache
from threading import Lock

from cutline.conditions.sample import Photo
from cutline.conditions.sentence_ranking import MATCHER, PhotoFits, RankedSentence, ranking
from cutline.formats.records import Sample
from cutline.metrics.matcher import Matcher

_ONE_MATCH = Lock()  # or each of a loader's threads would load the model


def ranked_sentences(sample: Sample, *, notes: str = "") -> list[RankedSentence]:
    """By their text and place alone."""
    return ranking(sample, notes, None)


def fits_with(photo: Photo, device: str | None = None) -> PhotoFits:
    """Nothing is fetched or loaded until it is called."""

    def fits(texts: list[str]) -> list[float]:
        with _ONE_MATCH:
            matcher = _matcher(device)
            cosines = matcher.texts(texts) @ matcher.photos({photo.key: photo.load})[0]
        return list(map(float, cosines))

    return fits


@cache
def _matcher(device: str | None) -> Matcher:
    return Matcher(MATCHER, device)
