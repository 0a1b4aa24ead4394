"""A photographer's notes and list of people, taken apart."""

import re
from typing import NamedTuple

_ROW = r"(?:(?:front|back|top|bottom|middle)(?: row)?,? )?"
ORDER = re.compile(
    rf"[(\[]?\b(?P<words>(?:clockwise )?{_ROW}(?:from {_ROW})?(?:the )?"
    r"(?:(?P<side>l|left|r|right)(?: ?(?:[-–/>2]+|to) ?(?:r|right|l|left))"
    r"|(?:(?<=from )|(?<=from the )|(?<=from top )|(?<=from bottom ))(?P<end>l|left|r|right)"
    r"|ltr|v\.l\.n\.r))\b\.?[)\]]?[ :,–-]*",
    re.I,
)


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


def _is_from_right(order: re.Match[str]) -> bool:
    return (order["side"] or order["end"] or "l").lower().startswith("r")
