"""Which characters print in any LaTeX document, and how much room they take in Times."""

import unicodedata
from functools import cache

from anyascii import anyascii

from cutline.support.printable import printable

GREEK = {
    letter: unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
} | {letter: unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΦΨΩ"}
"""With LaTeX's names for them."""
MARKS = {
    "∗": r"\ast",
    "†": r"\dagger",
    "‡": r"\ddagger",
    "§": r"\mathsection",
    "¶": r"\mathparagraph",
}
MARKS |= {"∘": r"\circ", "⋄": r"\diamond", "∙": r"\bullet", "⋆": r"\star"}
"""Footnote marks, with their commands in mathematics."""
_SIGNS = "ßæÆœŒøØłŁı–—‘’“”…−≤≥±×" + "".join(MARKS)
_ACCENTS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_EMS = {
    character: ems
    for ems, characters in {
        0.25: " .,",
        0.28: "ijlt:;/|",
        0.34: "frI!'()[]-",
        0.45: "acesz",
        0.5: "0123456789bdghknopquvxyJ_#$*?{}",
        0.62: "EFLPSTZ+=^~\\",
        0.79: "mwABCDGHKNOQRUVXY&<>−±×≤≥",
    }.items()
    for character in characters
}
"""The widest of each group. Any other character gets a whole em."""


def typesettable(text: str) -> str:
    """On one line, with what pdfLaTeX's fonts lack spelt in ASCII."""
    composed = unicodedata.normalize("NFC", printable(text))
    return " ".join("".join(map(_spelt, composed)).split())


def width(text: str, size: float) -> float:
    """In points, erring on the wide side."""
    letters = unicodedata.normalize("NFD", text)
    return size * sum(_EMS.get(letter, 1) for letter in letters if letter not in _ACCENTS)


def wrapped(text: str, size: float, room: float, most: int = 5) -> list[str]:
    """At most that many lines, losing the middle of a text that needs more."""
    lines: list[str] = []
    rest = typesettable(text)
    while (end := _fitting(rest, size, room)) < len(rest):
        if len(lines) == most - 1:  # names that begin alike differ at the end
            rest = "…" + rest[len(rest) - _fitting(rest[::-1], size, room - size) :]
            break
        ends = (rest.rfind(" ", 0, end + 1), *(rest.rfind(mark, 0, end) for mark in "-_/"))
        end = next((found + 1 for found in (ends[0], max(ends)) if found > 0), end)
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return [*lines, rest]


def _fitting(text: str, size: float, room: float) -> int:
    """How many of its first characters fit."""
    for count, character in enumerate(text):
        if (room := room - width(character, size)) < -1e-6 and count:
            return count
    return len(text)


@cache
def _spelt(character: str) -> str:
    if character.isascii() or character in _SIGNS or character in GREEK:
        return character
    marks = unicodedata.normalize("NFD", character)[1:]
    is_accented = character <= "ž" and marks and marks[0] in _ACCENTS
    return character if is_accented else anyascii(character)
