"""Whom a caption says is pictured, against the photo's own list of people."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from cutline.editorial.appositions import POSITION
from cutline.editorial.cast import could_be_person
from cutline.editorial.checks.findings import Finding
from cutline.editorial.checks.sources import Sources
from cutline.editorial.lexicon import is_plain
from cutline.editorial.naming import Name, Reading, is_same_person, keys_of
from cutline.editorial.notes import listed_people
from cutline.editorial.problems import Severity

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


def misidentifications(reading: Reading, people: str, sources: Sources) -> Iterator[Finding]:
    """`reading` is the caption's first sentence. The later ones may speak of anybody."""
    listed = listed_people(people)
    evidence = f"The photo lists{', from the left' * listed.is_ordered}: {'; '.join(listed.names)}."
    places: dict[Name, int] = {}
    strangers = []
    for name in reading.names:
        fitting = [at for at, one in enumerate(listed.names) if _is_one(name.keys, keys_of(one))]
        if len(fitting) == 1 and fitting[0] not in places.values():
            places[name] = fitting[0]
        elif not fitting and _is_said_to_be_pictured(name, reading.text, sources):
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
    after, start = sentence[name.end :], min([name.start, *(one.start for one in name.titles)])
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
