"""Titles and ages that the sources give differently."""

import re
from collections.abc import Iterator, Sequence

from cutline.annotate.numbers import value_of
from cutline.editorial.cast import Mention, could_be_person, years
from cutline.editorial.checks.findings import Finding
from cutline.editorial.checks.sources import Sources
from cutline.editorial.lexicon import is_sport
from cutline.editorial.naming import Name, Reading, read
from cutline.editorial.titles import Title, are_same, conflict

_THE_AGED = re.compile(r"\b(?:[Tt]he (\d{1,3})-year-old|S?[Hh]e is (\d{1,3})(?=[.,]| years old))")
_EARLIER = re.compile(r"\b(?:then|at the time|undated|file photo|years (?:ago|earlier))\b", re.I)


def misdescriptions(reading: Reading, sources: Sources) -> Iterator[Finding]:
    for name in reading.names:
        if (name.titles or name.age) and could_be_person(name):
            mentions = sources.mentions_of(name)
            yield from _titles(name, mentions, sources)
            if not (_EARLIER.search(reading.text) or _has_a_shirt(name, reading, sources)):
                yield from _age(name, mentions, sources)


def _has_a_shirt(name: Name, reading: Reading, sources: Sources) -> bool:
    is_bracketed = name.age and reading.text[: name.age.start].endswith("(")
    return bool(is_bracketed) and is_sport(" ".join(sources.story))


def _titles(name: Name, mentions: Sequence[Mention], sources: Sources) -> Iterator[Finding]:
    stated = [(title, one.text) for other, one in mentions for title in other.titles]
    naming = [sources.sentences[at] for at in sources.holding(name.keys[-1:])]
    for title in name.titles:
        rivals = [(other, sentence) for other, sentence in stated if conflict(title, other)]
        is_spouse = title.group == "courtesy" and len(name.keys) == 1
        if not rivals or is_spouse or any(are_same(title, other) for other, _ in stated):
            continue
        nearby = (text for one in naming for text in (one, sources.after(one)))
        if any(are_same(title, other) for text in nearby for other in _unclaimed(read(text))):
            continue
        right, sentence = min(rivals, key=lambda rival: rival[0].is_plural)
        suggestion = _written_like(right, title, is_before=title.end <= name.start)
        yield Finding("title", "error", title.start, title.end, suggestion, sentence)


def _unclaimed(reading: Reading) -> list[Title]:
    """As in "She became governor in 2019", which may well be said of the person at hand."""
    claimed = {title for name in reading.names for title in name.titles}
    return [title for title in reading.titles if title not in claimed]


def _written_like(right: Title, wrong: Title, *, is_before: bool) -> str | None:
    if wrong.is_plural:
        return None  # it is other people's too
    text = re.sub(r"s(?=\.?$)", "", right.text) if right.is_plural else right.text
    if wrong.text.islower() and text.istitle():
        is_spelt_out = not is_before and text.endswith(".") and " " not in text
        return right.post if is_spelt_out else text if text.endswith(".") else text.lower()
    if text.islower() and not wrong.text.islower():
        return " ".join(
            word if word in ("of", "for", "the") else word.title() for word in text.split()
        )
    return text


def _age(name: Name, mentions: Sequence[Mention], sources: Sources) -> Iterator[Finding]:
    if not name.age:
        return
    stated = [(years(other), one.text) for other, one in mentions if other.age]
    stated = stated or list(_implied_ages(mentions, sources))
    if stated and all(age != value_of(name.age.text.lower()) for age, _ in stated):
        age, sentence = stated[0]
        yield Finding("age", "error", name.age.start, name.age.end, str(age), sentence)


def _implied_ages(mentions: Sequence[Mention], sources: Sources) -> Iterator[tuple[int, str]]:
    """From "The 45-year-old said", after a sentence that names nobody else."""
    for name, reading in mentions:
        people = [one for one in reading.names if sources.is_person(one.keys[-1])]
        following = read(sources.after(reading.text))
        found = _THE_AGED.match(following.text)
        if found and set(people) <= {name} and not any(other.age for other in following.names):
            yield int(found[1] or found[2]), following.text
