"""Plain text as LaTeX, and tables that need only the booktabs package."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from anyascii import anyascii

from cutline.core.display import printable

# Which characters print in any LaTeX document, and how much room they take in Times.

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


NEEDS_BOOKTABS = r"Needs \usepackage{booktabs}"
_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {character: "{" + character + "}" for character in "[*"}
    | {letter: f"$\\{name}$" for letter, name in GREEK.items()}
    | {mark: f"${command}$" for mark, command in MARKS.items()}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "≥": r"$\geq$",
        "−": "$-$",
        "≤": r"$\leq$",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
)


def escape(text: str) -> str:
    """Text that typesets as it reads, on one line."""
    return re.sub("-(?=-)", "-{}", typesettable(text).translate(_ESCAPES))


def prose(text: str) -> str:
    """As `escape`, with places to break a line in any word that is too long for one."""
    return " ".join(
        r"\penalty500{}".join(map(escape, re.findall(r"[^\W_]{0,7}[\W_]|.{1,8}", word)))
        if len(word) > 18
        else escape(word)
        for word in typesettable(text).split()
    )


def commented(texts: Iterable[str]) -> list[str]:
    """Lines that are not typeset, and so keep every script."""
    return [f"% {' '.join(printable(text).split())}" for text in texts if text]


def booktabs(
    header: Sequence[str],
    groups: Sequence[Sequence[Sequence[str]]],
    *,
    comments: Sequence[str] = (),
) -> str:
    """A `tabular` of plain-text cells. `groups` holds lists of rows, with a rule between lists.

    The first column is set left and the rest right. `comments` go above the table.
    """

    def row(cells: Sequence[str]) -> str:
        if len(cells) != len(header):
            raise ValueError(f"a row of {len(cells)} cells under a header of {len(header)}")
        return " & ".join(map(escape, cells)) + r" \\"

    lines = commented([NEEDS_BOOKTABS, *comments])
    lines += [rf"\begin{{tabular}}{{{'l'.ljust(len(header), 'r')}}}", r"\toprule"]
    lines.append(row(header))
    for rows in groups:
        lines += [r"\midrule", *map(row, rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])
