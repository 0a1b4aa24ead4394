"""A photographer's notes and list of people, taken apart."""

import re
from typing import NamedTuple

from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import FUNCTION_WORDS, lemma
from cutline.desk.text.names import MONTH, WEEKDAY

_ROW = r"(?:(?:front|back|top|bottom|middle)(?: row)?,? )?"
ORDER = re.compile(
    rf"[(\[]?\b(?P<words>(?:clockwise )?{_ROW}(?:from {_ROW})?(?:the )?"
    r"(?:(?P<side>l|left|r|right)(?: ?(?:[-–/>2]+|to) ?(?:r|right|l|left))"
    r"|(?:(?<=from )|(?<=from the )|(?<=from top )|(?<=from bottom ))(?P<end>l|left|r|right)"
    r"|ltr|v\.l\.n\.r))\b\.?[)\]]?[ :,–-]*",
    re.I,
)


_PARTS = re.compile(r"\s*(?:;|\||\s[-–—]+\s|—|(?<=[a-z]{4})\. (?!\d))\s*(?![^()]*\))")
_PROSE = frozenset({"a", "an", "the", "his", "her", "their", "is", "are"})
_STOPPED = re.compile(r"[.!?][\"'”’)]*$")
_DATED = re.compile(rf"(?:\bon|,) (?:{WEEKDAY}|{MONTH}\.? \d\d?, \d{{4}}|\d\d? {MONTH} \d{{4}})\b")
SHORTEST_CAPTION = 7


class Notes(NamedTuple):
    parts: tuple[str, ...]
    order: str
    """Such as "from left" or "front row, from left", or empty."""
    list_starts: int | None
    """The part that the order stands before, which is a list of people."""


def is_finished(text: str) -> bool:
    """Whether it is a caption in whole sentences, and not notes for one."""
    words = text.split()
    opening = text.lstrip("\"'“‘")[:1]
    is_sentence = (opening.isupper() or opening.isdigit()) and _STOPPED.search(text)
    is_terse = re.search(r"\bw/| \+ |^[^.]*;", text) or _lacks_articles(text)
    is_whole = len(words) >= SHORTEST_CAPTION and not (is_terse and len(words) < 16)
    return bool(is_sentence) and is_whole


def _lacks_articles(text: str) -> bool:
    """As "Reyes cuts ribbon" does. "Reyes greets voters in Newport" needs none."""
    if not _PROSE.isdisjoint(text.lower().split()):
        return False
    small = re.findall(r"(?<!\S)[a-z]+\b", text)
    has_verb = any(lexicon.is_present(one) or one in lexicon.USUAL for one in small)
    known = FUNCTION_WORDS | lexicon.USUAL | {"left", "right", "center", "centre"}
    is_bare = any(one not in known and lemma(one) == one for one in small)
    return not has_verb or (is_bare and not _DATED.search(text))


def read_notes(text: str) -> Notes:
    order = ORDER.search(text)
    # In "Reyes, second from left", it is one person's place.
    if not order or re.search(r"(?i)(?:second|third|2nd|3rd|th) $", text[: order.start()]):
        return Notes(_parts(text), "", None)
    before, after = _parts(text[: order.start()]), _parts(text[order.end() :])
    rows = re.match(
        r"(?i)(?:clockwise|front|back|top|bottom|middle|from (?:top|bottom)).*", order["words"]
    )
    words = "from right" if _is_from_right(order) else "from left"
    if rows:
        words = re.sub(r"(?i),? l ?\W+ ?r$", ", from left", rows[0].lower())
    follows_its_list = before and (not after or text[order.end() :].lstrip().startswith(";"))
    follows_its_list = follows_its_list or (
        before and order[0].startswith("(") and ":" not in order[0]
    )
    return Notes(before + after, words, len(before) - bool(follows_its_list))


class Listed(NamedTuple):
    names: tuple[str, ...]
    is_ordered: bool
    """From left to right."""


def listed_people(people: str | None) -> Listed:
    """A `people` fact: names between semicolons or, where it has none, commas."""
    order = ORDER.search(people or "")
    text = re.sub(r"\s*\([^()]*\)", "", ORDER.sub("", people or ""))
    has_semicolons = bool(re.search(r"[;|]", text))
    parts = re.split(r"[;|]" if has_semicolons else r",(?! ?[JS]r\b)|&|\band\b", text)
    names = [re.sub(r"^\s*([^,]+), (?![JS]r\b)([^,]+?)\s*$", r"\2 \1", part) for part in parts]
    names = [name.strip() for name in names if name.strip()]
    return Listed(tuple(names[:: -1 if order and _is_from_right(order) else 1]), bool(order))


def _parts(text: str) -> tuple[str, ...]:
    parts = (re.sub(r"(?<=[a-z]{3})\.$", "", part.strip(" ,:")) for part in _PARTS.split(text))
    return tuple(part for part in parts if any(map(str.isalnum, part)) or "?" in part)


def _is_from_right(order: re.Match[str]) -> bool:
    return (order["side"] or order["end"] or "l").lower().startswith("r")
