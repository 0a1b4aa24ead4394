"""Whom a caption says is pictured, and their titles and ages, against the sources."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from cutline.desk.checks.problems import Finding, Severity
from cutline.desk.checks.sources import Sentence, Sources
from cutline.desk.notes.reading import listed_people
from cutline.desk.text.lexicon import is_plain, is_sport
from cutline.desk.text.names import POSITION, Name, Reading, is_same_person, keys_of, read
from cutline.desk.text.people import Mention, could_be_person, years
from cutline.desk.text.titles import Title, are_same, conflict
from cutline.metrics.mentions import value_of

_THE_AGED = re.compile(r"\b(?:[Tt]he (\d{1,3})-year-old|S?[Hh]e is (\d{1,3})(?=[.,]| years old))")
_EARLIER = re.compile(r"\b(?:then|at the time|undated|file photo|years (?:ago|earlier))\b", re.I)
_IN_ORDER = re.compile(
    r"(?i)\b(?:from (?:the )?)?(?P<from>left|right|l|r)(?:[ -]to[ -]| ?[-–/] ?)(?:left|right|l|r)\b"
    r"|(?<!second )(?<!third )(?<!fourth )(?<![dh] )\bfrom (?:the )?(?P<side>left|right|l|r)\b"
    r"|\b(?:pictured|seated) from (?P<edge>left|right)\b"
)
_MARKED = re.compile(rf"(?:, \d+)?(?:, | \(| \[|, [^,]{{3,50}}, )({POSITION})(?=[,;.)\]]|$)")
_ONLY_SPOKEN_OF = re.compile(
    r"(?i)\b(?:of|for|by|against|about|after|before|from|over|honou?r(?:s|ing)?|support(?:s|ing)?"
    r"|remember(?:s|ing)?|mourn(?:s|ing)?|showing|depicting|(?:tribute|memorial|letter) to)"
    r" (?:the |late |former |[A-Z][\w.]* )*$"
)
_ABSENT = re.compile(r"(?i)[, (]+(?:not (?:pictured|seen|shown)|unseen|out of (?:the )?frame)")
_ACTS = re.compile(r", | and [A-Z]| (?:is|[a-z]+s) (?![a-z]+ing\b)")
_SIDES = {"l": 0, "c": 1, "m": 1, "r": 2}


def wrong_titles_and_ages(sentence: Sentence) -> Iterator[Finding]:
    reading, sources = sentence.reading, sentence.independent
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


def wrong_people(sentence: Sentence) -> Iterator[Finding]:
    """Against the photo's own list. Sentences after the first may speak of anybody."""
    if not (sentence.is_scene and sentence.sample.people):
        return
    reading, listed = sentence.reading, listed_people(sentence.sample.people)
    evidence = f"The photo lists{', from the left' * listed.is_ordered}: {'; '.join(listed.names)}."
    places: dict[Name, int] = {}
    strangers = []
    for name in reading.names:
        fitting = [at for at, one in enumerate(listed.names) if _is_one(name.keys, keys_of(one))]
        if len(fitting) == 1 and fitting[0] not in places.values():
            places[name] = fitting[0]
        elif not fitting and _is_said_to_be_pictured(name, reading.text, sentence.sources):
            strangers.append(name)
    missing = [
        one
        for one in listed.names
        if not any(_is_one(name.keys, keys_of(one)) for name in reading.names)
    ]
    for at, name in enumerate(strangers if listed.names else ()):
        # A list may be incomplete, so one more name is wrong only if it is given a place.
        is_placed = _MARKED.match(reading.text, name.end) or _IN_ORDER.search(reading.text)
        severity: Severity = "error" if missing or (is_placed and listed.is_ordered) else "note"
        right = missing[at] if len(missing) == len(strangers) else None
        yield Finding("people", severity, name.start, name.end, right, evidence)
    if listed.is_ordered and (wrong := _out_of_order(reading.text, places, len(listed.names))):
        yield Finding("people", "error", *wrong, evidence)


def _is_one(ours: Sequence[str], theirs: Sequence[str]) -> bool:
    """Or Tom for Thomas, with the same surname."""
    is_familiar = (
        len(ours) > 1 < len(theirs)
        and ours[-1] == theirs[-1]
        and (
            (ours[0][0] == theirs[0][0] and min(len(ours[0]), len(theirs[0])) <= 4)
            or theirs[0].startswith(ours[0])
        )
    )
    return bool(theirs) and (is_same_person(ours, theirs) or is_familiar)


def _is_said_to_be_pictured(name: Name, sentence: str, sources: Sources) -> bool:
    after, start = sentence[name.end :], _with_title(name)[0]
    if not could_be_person(name) or re.match(r"['’](?:s| [A-Z])", after) or _ABSENT.match(after):
        return False
    if _MARKED.match(after) and not re.search(r"\b(?:of|in|at|from) $", sentence[:start]):
        return True
    is_person = name.age or any(one.end <= name.start for one in name.titles)
    is_person = is_person or (
        (sources.is_person(name.keys[-1]) or _is_subject(name, after))
        and not sentence[:start].endswith((" in ", " at "))
    )
    is_attribute = re.match(r" (?:supporters?|fans?|rally|campaign|administration)\b", after)
    return bool(is_person) and not is_attribute and not _ONLY_SPOKEN_OF.search(sentence[:start])


def _is_subject(name: Name, after: str) -> bool:
    is_full_name = len(name.keys) > 1 and not any(map(is_plain, name.keys))
    return name.is_opening and is_full_name and bool(_ACTS.match(after))


def _out_of_order(
    sentence: str, places: dict[Name, int], count: int
) -> tuple[int, int, str | None] | None:
    marks = {name: found for name in places if (found := _MARKED.match(sentence, name.end))}
    marks = {name: found for name, found in marks.items() if _side(found[1]) is not None}
    if marks and count > 1:
        return _wrong_marks(sentence, marks, places, count)
    if not (order := _IN_ORDER.search(sentence)):
        return None
    names = [name for name in places if name.start > order.start()] or list(places)
    is_reversed = order[order.lastgroup or 0][0].lower() == "r"
    right = sorted(names, key=places.__getitem__, reverse=is_reversed)
    if right == names:
        return None
    spans = {name: _with_title(name) for name in names}
    gaps = [sentence[spans[a][1] : spans[b][0]] for a, b in pairwise(names)]
    mended = "".join(
        sentence[slice(*spans[name])] + gap for name, gap in zip(right, [*gaps, ""], strict=True)
    )
    is_bare_list = all(re.fullmatch(r"[,;]? (?:and |& )?", gap) for gap in gaps)
    return spans[names[0]][0], names[-1].end, mended if is_bare_list else None


def _with_title(name: Name) -> tuple[int, int]:
    return min([name.start, *(title.start for title in name.titles)]), name.end


def _side(mark: str) -> int | None:
    """0 to 2. Nothing for "second from left" or "back left", which a flat list cannot judge."""
    found = re.fullmatch(r"(?i)(?:(?:far|at|on the|pictured) )*(\w+)", mark)
    return _SIDES[found[1][0].lower()] if found else None


def _wrong_marks(
    sentence: str, marks: dict[Name, re.Match[str]], places: dict[Name, int], count: int
) -> tuple[int, int, str | None] | None:
    sides = {name: _side(found[1]) or 0 for name, found in marks.items()}
    for one, other in combinations(marks, 2):
        if (sides[one] - sides[other]) * (places[one] - places[other]) < 0:
            first, second = marks[one], marks[other]
            between = sentence[first.end(1) : second.start(1)]
            return first.start(1), second.end(1), second[1] + between + first[1]
    for name, found in marks.items():
        if (sides[name], places[name]) in ((0, count - 1), (2, 0)):
            swaps = {"left": "right", "right": "left", "L": "R", "R": "L"}
            head, space, word = found[1].rpartition(" ")
            return *found.span(1), head + space + swaps[word]
    return None
