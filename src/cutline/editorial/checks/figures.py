"""Numbers that the sources give differently, or not at all."""

import re
from collections.abc import Iterator
from functools import lru_cache

from cutline.editorial.checks.findings import Finding
from cutline.editorial.checks.quantities import (
    DAY,
    LABEL,
    YEAR,
    Quantity,
    content_of,
    quantities_in,
)
from cutline.editorial.checks.sources import Sources
from cutline.editorial.naming import Reading, key

COUNTABLE_BY_EYE = 12
"""So few may be what the photo shows, of the many that the story counts."""
_VAGUE_THINGS = {"person", "percent", "dollar", "pound", "euro", "year", "month", "week", "day"}
_VAGUE_THINGS |= {"hour", "minute", "time", "year-old", "century"}
_NO_FIGURE = re.compile(r"(?i)one|first|second")
_PLACE_IN_ROW = re.compile(r"[ -](?:from |row\b|left\b|right\b|[LR]\b)")

Stated = tuple[Quantity, str]


def figures(reading: Reading, sources: Sources, *, is_scene: bool) -> Iterator[Finding]:
    """`is_scene` is for the sentence that says what the photo shows."""
    for figure in quantities_in(reading.text):
        is_position = figure.is_ordinal and _PLACE_IN_ROW.match(reading.text, figure.end)
        if is_position or _NO_FIGURE.fullmatch(figure.text):
            continue
        stated = _stated(sources)
        agreeing = [pair for pair in stated if _agree(figure, pair[0])]
        if rival := _rival(figure, reading.text, stated, agreeing, is_scene):
            yield Finding("number", "error", figure.start, figure.end, rival[0].text, rival[1])
        elif not any(_supports(other, figure) for other, _ in agreeing):
            yield Finding("unsupported_number", "note", figure.start, figure.end)


@lru_cache(maxsize=64)
def _stated(sources: Sources) -> list[Stated]:
    return [(one, sentence) for sentence in sources.sentences for one in quantities_in(sentence)]


def _supports(stated: Quantity, figure: Quantity) -> bool:
    """Being near some other number in the story proves nothing."""
    return stated.value == figure.value or stated.thing == figure.thing


def _agree(figure: Quantity, stated: Quantity) -> bool:
    if figure.value is None or stated.value is None:
        return key(figure.text) == key(stated.text)
    if figure.value == stated.value:
        return True
    if figure.thing == YEAR:
        return bool(figure.hedge or stated.hedge) and abs(figure.value - stated.value) <= 10
    ratio = figure.value / (stated.value or 0.1)
    if figure.hedge == stated.hedge:
        is_rounded = figure.value >= 100 and float(f"{figure.value:.2g}") == figure.value
        return is_rounded and 0.95 <= ratio <= 1.05
    low, high = {"above": (0, 1), "below": (1, 1e9), "about": (0.85, 1.15), "": (1, 1)}[
        figure.hedge
    ]
    least, most = {"above": (1, 1.2), "below": (0.8, 1), "about": (0.9, 1.1), "": (1, 1)}[
        stated.hedge
    ]
    return low * least <= ratio <= high * most


def _rival(
    figure: Quantity, sentence: str, stated: list[Stated], agreeing: list[Stated], is_scene: bool
) -> Stated | None:
    """The source's other number for the same thing, where the two are plainly about one matter."""
    if figure.value is None:
        return None
    scored = [
        (_likeness(figure, sentence, *pair), pair)
        for pair in stated
        if pair[0].thing == figure.thing and pair[0].is_ordinal == figure.is_ordinal
    ]
    rivals = [
        (likeness, pair)
        for likeness, pair in scored
        if pair not in agreeing and pair[0].value is not None and pair[0].text.lower() != "one"
    ]
    # A number that the caption gives as well is another fact.
    own = {(one.value, one.thing) for one in quantities_in(sentence)}
    rivals = [one for one in rivals if (one[1][0].value, figure.thing) not in own]
    if not rivals:
        return None
    likeness, rival = max(rivals, key=lambda one: one[0])
    support = [
        _likeness(figure, sentence, *pair) for pair in agreeing if _supports(pair[0], figure)
    ]
    if support and (likeness < max(support) + 4 or any(pair[1] == rival[1] for pair in agreeing)):
        return None
    is_only = len({pair[0].value for _, pair in scored}) == 1
    return rival if likeness >= _needed(figure, rival[0], is_only, is_scene) else None


def _likeness(figure: Quantity, sentence: str, stated: Quantity, source: str) -> int:
    """Words that the two sentences share, those beside both numbers counting twice."""
    shared = content_of(sentence) & content_of(source) - {figure.thing} - content_of(figure.text)
    return len(shared) + len(shared & figure.near & stated.near)


def _needed(figure: Quantity, stated: Quantity, is_only: bool, is_scene: bool) -> float:
    ours, theirs = figure.value or 0, stated.value or 0
    if figure.thing == YEAR:
        return 4 if abs(ours - theirs) <= 10 else 7
    if not figure.thing or figure.thing.startswith(DAY):
        return 6
    is_vague = figure.thing in _VAGUE_THINGS or figure.is_ordinal or figure.thing.startswith(LABEL)
    if is_scene and ours <= COUNTABLE_BY_EYE and ours < theirs and not is_vague:
        return 4 if theirs <= COUNTABLE_BY_EYE else 8
    if is_vague or ours <= COUNTABLE_BY_EYE:
        return 3 - is_only
    return 0 if is_only else 2
