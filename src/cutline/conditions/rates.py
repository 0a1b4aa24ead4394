"""How much a condition really took from a sample. Areas count only photos with people."""

from collections.abc import Callable

from cutline.conditions.boxes import area, moved_elsewhere, shared_area
from cutline.conditions.masks import Span, entity_words, words
from cutline.conditions.registry import Given, Rates
from cutline.corpus.sample import Box


def masked(chosen: Callable[[str, Given], list[Span]], text: str, given: Given) -> Rates:
    return {"mask_rate": (len(chosen(text, given)), len(words(text)))}


def all_but_entities(text: str, given: Given) -> Rates:
    total = len(words(text))
    return {"mask_rate": (max(total - len(entity_words(text, given.entities)), 0), total)}


def area_lost(visible: Box, given: Given, *, inside: bool = False, outside: bool = False) -> Rates:
    share, counts = area(given.people) / area([visible]), float(bool(given.people))
    return {"cover_rate": (counts * (inside * share + outside * (1 - share)), counts)}


def moved(visible: Box, given: Given) -> Rates:
    """Also the share of the people's area that the moved boxes still hide."""
    people, counts = given.people, float(bool(given.people))
    places = moved_elsewhere(people, visible, given.seed)
    overlap = shared_area(people, places) / area(people) if people else 0
    lost = area(places) / area([visible])
    return {"cover_rate": (lost, counts), "people_overlap": (overlap, counts)}
