"""Numbers that the sources give differently, or not at all."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import takewhile

from cutline.editorial.checks.findings import Finding
from cutline.editorial.checks.quantities import (
    DAY,
    LABEL,
    PEOPLE,
    YEAR,
    Quantity,
    content_of,
    quantities_in,
)
from cutline.editorial.checks.sources import Sources
from cutline.editorial.naming import Reading, key, keys_of, read

COUNTABLE_BY_EYE = 12
"""So few may be what the photo shows, of the many that the story counts."""
RARE = 3
"""A word in more of the story's sentences than this is its topic, and counts for less."""
SHORT = 60
"""A story of so few sentences is about one matter, so its only count of a thing is the count."""
FAR = 20
"""Numbers that differ so many times over are unlikely to count the same thing."""
_MEASURES = """percent dollar pound euro year month week day hour minute time year-old foot mile
metre kilometre inch yard acre hectare tonne kilogram degree generation"""
_NO_FIGURE = re.compile(r"(?i)one|first|second")
_DATED_EVENT = re.compile(r"\b(?:built|opened|founded|born|completed|established|closed) in $")
_PLACE_IN_ROW = re.compile(r"[ -](?:from |row\b|left\b|right\b|[LR]\b)")
_HEDGED = {"above": (1 / FAR, 1), "below": (1, FAR), "about": (0.85, 1.15), "": (1, 1)}
"""The ratios to the source's number that a caption's hedge allows."""
_LOOSE = {"above": (1, 1.2), "below": (0.8, 1), "about": (0.9, 1.1), "": (1, 1)}
"""And those that the source's own hedge allows."""
_BOTH_HEDGED = {"above": (0.8, 1), "below": (1, 1.2), "about": (0.85, 1.15), "": (0.95, 1.05)}
"""Where both have the same hedge, or none, the caption may only round."""

Stated = tuple[Quantity, str]


def figures(reading: Reading, sources: Sources, *, is_scene: bool) -> Iterator[Finding]:
    """`is_scene` is for the sentence that says what the photo shows."""
    ages = {name.age.start for name in reading.names if name.age}  # those have a rule of their own
    for figure in quantities_in(reading.text):
        is_position = figure.is_ordinal and _PLACE_IN_ROW.match(reading.text, figure.end)
        if is_position or _NO_FIGURE.fullmatch(figure.text):
            continue
        support = [pair for pair in _stated(sources) if _supports(pair[0], figure)]
        rival = (
            None
            if figure.start in ages
            else _rival(figure, reading.text, sources, support, is_scene)
        )
        if rival:
            yield Finding("number", "error", figure.start, figure.end, rival[0].text, rival[1])
        elif not support:
            yield Finding("unsupported_number", "note", figure.start, figure.end)


@lru_cache(maxsize=64)
def _stated(sources: Sources) -> list[Stated]:
    return [(one, sentence) for sentence in sources.sentences for one in quantities_in(sentence)]


def _count_alike(one: Quantity, other: Quantity) -> bool:
    if one.fate and other.fate:
        return one.fate == other.fate and (one.thing == other.thing or _are_people(one, other))
    is_same = one.thing == other.thing or _are_people(one, other)
    return is_same and one.is_ordinal == other.is_ordinal


def _are_people(one: Quantity, other: Quantity) -> bool:
    things = {one.thing, other.thing}
    return "person" in things and things <= PEOPLE


def _supports(stated: Quantity, figure: Quantity) -> bool:
    if figure.value is None or stated.value is None:
        return key(figure.text) == key(stated.text)
    if figure.value == stated.value:
        return True
    if not _count_alike(figure, stated):
        return False  # being near some other number proves nothing
    if figure.thing.startswith(YEAR):
        return "about" in (figure.hedge, stated.hedge) and abs(figure.value - stated.value) <= 10
    ratio = figure.value / (stated.value or 0.1)
    if figure.hedge == stated.hedge:
        is_rounded = figure.value >= 100 and float(f"{figure.value:.2g}") == figure.value
        least, most = _BOTH_HEDGED[figure.hedge]
        return is_rounded and least <= ratio <= most
    (low, high), (least, most) = _HEDGED[figure.hedge], _LOOSE[stated.hedge]
    return low * least <= ratio <= high * most


def _rival(
    figure: Quantity, sentence: str, sources: Sources, support: list[Stated], is_scene: bool
) -> Stated | None:
    """The source's other number for the same thing, where the two are plainly about one matter."""
    alike = [
        pair
        for pair in _stated(sources)
        if pair[0].value and _count_alike(figure, pair[0]) and not _NO_FIGURE.match(pair[0].text)
    ]
    # A number that the caption gives as well is another fact.
    own = {one.value for one in quantities_in(sentence) if _count_alike(figure, one)}
    if any(one.thing == figure.thing for one, _ in alike):  # "people" is then another count
        alike = [pair for pair in alike if pair[0].thing == figure.thing or pair[0].fate]
    rivals = [pair for pair in alike if pair not in support and pair[0].value not in own]
    if figure.value is None or not rivals:
        return None
    likeness = {pair: _likeness(figure, sentence, *pair, sources) for pair in (*rivals, *support)}
    rival = max(rivals, key=likeness.__getitem__)
    for stated, source in support:
        is_of_another_thing = stated.thing and figure.thing and not _count_alike(figure, stated)
        if source == rival[1] and not (is_of_another_thing and stated.fate and figure.fate):
            return None
        margin = 0 if is_of_another_thing or not stated.thing else 3
        if source != rival[1] and likeness[rival] <= likeness[stated, source] + margin:
            return None
    events = content_of(" ".join(filter(str.islower, sentence.split()))) & content_of(rival[1])
    if figure.thing.startswith(YEAR) and not events:
        return None  # in "Ana Reyes in 2015" it is the photo's year
    is_short = len(sources.sentences) <= SHORT
    is_only = len({one.value for one, _ in alike if one.fate == rival[0].fate}) == 1
    others = [likeness[pair] for pair in likeness if pair[0].value != rival[0].value]
    stands_out = likeness[rival] >= 2 + max(others, default=0)
    needed = _needed(
        figure, rival[0], sentence, is_only or stands_out, is_only and is_short, is_scene
    )
    needed += not (is_short and is_only) and _is_about_another(sentence, sources)
    return rival if likeness[rival] >= needed else None


def _likeness(
    figure: Quantity, sentence: str, stated: Quantity, source: str, sources: Sources
) -> float:
    """The words that the two sentences share, and again those beside both numbers."""
    shared = content_of(sentence) & content_of(source) - {figure.thing} - content_of(figure.text)
    weights = {word: min(1, RARE / sources.lemmas.get(word, 1)) for word in shared}
    beside = sum(weights[word] for word in shared & figure.near & stated.near)
    before = _in_step(
        keys_of(sentence[: figure.start])[::-1], keys_of(source[: stated.start])[::-1]
    )
    after = _in_step(keys_of(sentence[figure.end :]), keys_of(source[stated.end :]))
    verbatim = max(0, before + after - 1)  # one word in step is only the thing counted, or "in"
    return sum(weights.values()) + beside + 0.75 * verbatim + 2 * (figure.fate == stated.fate != "")


def _in_step(ours: Sequence[str], theirs: Sequence[str]) -> int:
    """How many words run the same from the start, up to four."""
    pairs = zip(ours[:4], theirs, strict=False)
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))


def _is_about_another(sentence: str, sources: Sources) -> bool:
    """A caption that names what the story never does is likely to bring its own numbers."""
    names = read(sentence).names
    return any(all(word not in sources.places for word in name.keys) for name in names)


def _needed(
    figure: Quantity, stated: Quantity, sentence: str, is_clear: bool, is_sole: bool, is_scene: bool
) -> float:
    """How alike the sentences must be, which is more where a story has many such numbers.

    `is_clear` if no other number could be meant, and `is_sole` if a short story has no other.
    """
    ours, theirs = figure.value or 0, stated.value or 0
    most_of_it = max(4, 0.45 * len(content_of(sentence)))
    if figure.thing == YEAR and is_clear and _DATED_EVENT.search(sentence, 0, figure.start):
        return 3
    if figure.thing in (YEAR, "century", "") or figure.thing.startswith((DAY, LABEL)):
        return most_of_it
    if figure.thing.startswith(YEAR):
        return 2 if figure.thing[-1].isdigit() else most_of_it
    is_measure = figure.thing in _MEASURES.split()
    is_seen = is_scene and not (is_measure or figure.fate or figure.hedge == "below")
    if is_seen and ours <= COUNTABLE_BY_EYE and ours < theirs:
        return most_of_it + 2 if theirs > COUNTABLE_BY_EYE else 3
    if max(ours, theirs) > 1000 * min(ours, theirs):  # further than a million from a billion
        return most_of_it + 2
    is_far = max(ours, theirs) > FAR * min(ours, theirs)
    is_vague = (
        (is_measure and ours < 1e6) or figure.thing == "person" or figure.thing != stated.thing
    )
    is_attribute = is_measure and sentence.startswith("-", figure.end)  # the 12-mile levee
    is_small = min(ours, theirs) <= COUNTABLE_BY_EYE and not is_attribute
    is_same_fate = figure.fate == stated.fate or (figure.fate and figure.thing == stated.thing)
    if is_sole and is_same_fate and not (is_far or is_small):
        return float(is_measure)
    return 1.25 * (not is_clear) + is_vague + 0.5 * is_small + 2 * is_far + 0.25
