"""Plain text as LaTeX, and tables that need only the booktabs package."""

import re
from collections.abc import Sequence

from cutline.support.printable import printable

_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    # At the start of a row, these would be read as arguments of the line break before it.
    | {character: "{" + character + "}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "−": "$-$",
        "≤": r"$\leq$",
        "±": r"$\pm$",
        "×": r"$\times$",
    }
)


def escape(text: str) -> str:
    """Text that typesets as it reads, on one line."""
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_ESCAPES))


def booktabs(
    header: Sequence[str],
    groups: Sequence[Sequence[Sequence[str]]],
    *,
    align: str | None = None,
    comments: Sequence[str] = (),
) -> str:
    """A `tabular` of plain-text cells. `groups` holds lists of rows, with a rule between lists.

    `align` has a letter for each column; by default the first is left and the rest are right.
    `comments` go above the table, where they are not typeset.
    """

    def row(cells: Sequence[str]) -> str:
        if len(cells) != len(header):
            raise ValueError(f"a row of {len(cells)} cells under a header of {len(header)}")
        return " & ".join(map(escape, cells)) + r" \\"

    lines = [f"% {_one_line(comment)}" for comment in (r"Needs \usepackage{booktabs}", *comments)]
    lines += [rf"\begin{{tabular}}{{{align or 'l'.ljust(len(header), 'r')}}}", r"\toprule"]
    lines.append(row(header))
    for rows in groups:
        lines += [r"\midrule", *map(row, rows)]
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}", ""])


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())
