"""A table of any size as LaTeX boxes that each fit a given room, by wrapping and splitting."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from cutline.report.latex import escape, typesettable, width, wrapped

# An ACL page, in points: A4 with margins of 2.5 cm, and 0.6 cm between its two columns.
COLUMN_WIDTH, TEXT_WIDTH, TEXT_HEIGHT = 219.0, 455.0, 690.0
SIZE, LEADING = 9, 11  # \footnotesize in a document of 11 points
GAP, MARK_WIDTH, RULE_HEIGHT = 7, 4, 6
WIDEST_HEADING = 100
STUB_WIDTHS, NARROW_STUBS = (90, 120), (65, 70)
"""At which a model's name and a line's label wrap."""


@dataclass(frozen=True)
class Entry:
    lines: tuple[str, ...] = ("",)
    """Plain text: a value, and anything below it."""
    marks: tuple[str, ...] = ()
    """Mathematical symbols, raised after the value."""
    is_bold: bool = False


@dataclass(frozen=True)
class Row:
    model: str
    label: str
    entries: Sequence[Entry]


@dataclass(frozen=True)
class _Column:
    heading: list[str]
    entries: list[Entry]
    align: str

    @property
    def overhang(self) -> float:
        """Marks hang into the gap, so that digits stay under one another."""
        return MARK_WIDTH * max(len(entry.marks) for entry in self.entries)

    @property
    def gap(self) -> float:
        return max(GAP, self.overhang + 2)

    @property
    def width(self) -> float:
        lines = [*self.heading, *(line for entry in self.entries for line in entry.lines)]
        return max(width(line, SIZE) for line in lines) + self.gap


class Grid:
    def __init__(
        self, header: Sequence[str], rows: Sequence[Row], stubs: Sequence[int] = STUB_WIDTHS
    ) -> None:
        self._models = [row.model for row in rows]
        names = {"Model": self._models, "Input": [row.label for row in rows]}
        self._stubs = [
            _Column([title], [Entry(tuple(wrapped(text, SIZE, room))) for text in texts], "l")
            for (title, texts), room in zip(names.items(), stubs, strict=True)
            if any(texts)
        ]
        self._columns = [
            _figures(title, [row.entries[number] for row in rows])
            for number, title in enumerate(header)
        ]

    @property
    def width(self) -> float:
        return _width([*self._stubs, *self._columns])

    def boxes(self, room: float, height: float) -> list[str]:
        """Columns that do not fit go below the others, and what is too tall into the next box."""
        stacks: list[list[str]] = []
        left = 0.0
        for columns in self._across(room):
            for rows, needed in self._down(columns, height):
                if needed > left:
                    stacks.append([])
                    left = height
                stacks[-1].append(self._tabular(columns, rows))
                left -= needed + LEADING
        return list(map(_box, stacks))

    def _across(self, room: float) -> list[list[_Column]]:
        """As few parts as fit, of about as many columns each."""
        count = len(self._columns)
        for parts in range(1, count + 1):
            cuts = (math.ceil(count * part / parts) for part in range(parts + 1))
            split = [self._stubs + self._columns[start:end] for start, end in pairwise(cuts)]
            if max(map(_width, split)) <= room:
                break
        return split

    def _down(self, columns: list[_Column], height: float) -> Iterator[tuple[range, float]]:
        head: float = LEADING * max(len(column.heading) for column in columns) + 2 * RULE_HEIGHT
        start, used = 0, head
        for row in range(len(self._models)):
            if row > start and used + self._height(columns, row, start) > height:
                yield range(start, row), used
                start, used = row, head
            used += self._height(columns, row, start)
        yield range(start, len(self._models)), used

    def _height(self, columns: list[_Column], row: int, start: int) -> float:
        lines = max(len(entry.lines) for entry in self._entries(columns, row, start))
        return LEADING * lines + RULE_HEIGHT * self._opens(row, start)

    def _opens(self, row: int, start: int) -> bool:
        return row == start or self._models[row] != self._models[row - 1]

    def _entries(self, columns: list[_Column], row: int, start: int) -> list[Entry]:
        """A model is named once, on its first line."""
        entries = [column.entries[row] for column in columns]
        return (
            [Entry(), *entries[1:]]
            if self._models[row] and not self._opens(row, start)
            else entries
        )

    def _tabular(self, columns: list[_Column], rows: range) -> str:
        gaps = [*(column.gap for column in columns[:-1]), columns[-1].overhang]
        spec = "".join(
            column.align + rf"@{{\hspace{{{gap:g}pt}}}}" * (gap != GAP)
            for column, gap in zip(columns, gaps, strict=True)
        )
        head = (_stacked(list(map(escape, one.heading)), "b", one.align) for one in columns)
        lines = [rf"\begin{{tabular}}{{@{{}}{spec}}}", r"\toprule", " & ".join(head) + r" \\"]
        for row in rows:
            entries = self._entries(columns, row, rows.start)
            cells = map(_cell, entries, (column.align for column in columns))
            lines += [r"\midrule"] * self._opens(row, rows.start) + [" & ".join(cells) + r" \\"]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def altered_names(rows: Sequence[Row]) -> list[str]:
    """The names that are respelt or shortened, as they were given."""
    return [
        f"In full: {name}"
        for name in dict.fromkeys(name for row in rows for name in (row.model, row.label))
        if typesettable(name) != name or "…" in wrapped(name, SIZE, min(NARROW_STUBS))[-1]
    ]


def _figures(title: str, entries: list[Entry]) -> _Column:
    """Its heading wraps to the width of its figures, or as much more as three lines need."""
    word = max((width(word, SIZE) for word in typesettable(title).split()), default=0)
    figure = max(width(line, SIZE) for entry in entries for line in entry.lines)
    room = max(figure, min(word, WIDEST_HEADING))
    while len(heading := wrapped(title, SIZE, room)) > 3 and room < WIDEST_HEADING:
        room += SIZE
    return _Column(heading, entries, "r")


def _width(columns: Sequence[_Column]) -> float:
    return sum(column.width for column in columns) - columns[-1].gap + columns[-1].overhang


def _cell(entry: Entry, align: str) -> str:
    first, *rest = map(escape, entry.lines)
    first = rf"\textbf{{{first}}}" if entry.is_bold else first
    marks = rf"\rlap{{$^{{{''.join(entry.marks)}}}$}}" * bool(entry.marks)
    return _stacked([first + marks, *rest], "t", align)


def _stacked(lines: list[str], anchor: str, align: str) -> str:
    if len(lines) == 1:
        return lines[0]
    body = r"\\".join(lines)
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{align}@{{}}}}{body}\end{{tabular}}"


def _box(tabulars: list[str]) -> str:
    body = "\n\\\\ \\noalign{\\medskip}\n".join(tabulars)
    if len(tabulars) > 1:
        body = f"\\begin{{tabular}}{{@{{}}l@{{}}}}\n{body}\n\\end{{tabular}}"
    return f"\\noindent{{\\footnotesize\\setlength{{\\tabcolsep}}{{{GAP / 2:g}pt}}%\n{body}}}%"
