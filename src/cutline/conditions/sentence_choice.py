"""Which sentences of an article say most about a photo."""

from functools import cache
from threading import Lock

from cutline.conditions.sample import Photo
from cutline.conditions.sentence_ranking import MATCHER, PhotoFits, RankedSentence, ranking
from cutline.formats.records import Sample
from cutline.metrics.matcher import Matcher

_ONE_MATCH = Lock()  # or each of a loader's threads would load the model


def ranked_sentences(
    sample: Sample, *, notes: str = "", photo: Photo | None = None, matcher: Matcher | None = None
) -> list[RankedSentence]:
    """Best first, each text once. Of a long article, only those near the photo or the notes.

    With a photo, `matcher` reorders the best few. It is SigLIP unless another is given.
    """
    return ranking(sample, notes, fits_with(photo, matcher) if photo else None)


def fits_with(photo: Photo, matcher: Matcher | None = None, device: str | None = None) -> PhotoFits:
    """Nothing is fetched or loaded until it is called."""

    def fits(texts: list[str]) -> list[float]:
        with _ONE_MATCH:
            used = matcher or _usual_matcher(device)
            return list(map(float, used.texts(texts) @ used.photos({photo.key: photo.load})[0]))

    return fits


@cache
def _usual_matcher(device: str | None) -> Matcher:
    return Matcher(MATCHER, device)
