"""Rows of named values from JSON Lines, JSON, CSV and TSV, and which column holds which field."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import ijson

from cutline.core import nesting
from cutline.core.errors import InputError
from cutline.formats.records import MAX_RECORD_CHARACTERS, Place

# Matching a table's column names to the fields that a reader wants.

HEADER_WITHIN_LINES = 50


@lru_cache(1024)
def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()  # "#" is a name too


@dataclass(frozen=True)
class Columns:
    """The fields that a reader wants. Letter case, spaces and underscores do not matter."""

    known: tuple[str, ...]
    required: tuple[tuple[str, ...], ...]
    """One field of each group must be there."""
    given: Mapping[str, str] = field(default_factory=dict)
    """The source's own name for a field, from `--column`. These must be there too."""
    remedy: str = "Rename the columns to match."

    def renamed(self, columns: Mapping[str, str]) -> "Columns":
        """These columns for a command that takes `--column`, as that was given."""
        ours = {_plain_name(name): name for name in self.known}
        for typed in columns:
            if _plain_name(typed) not in ours:
                raise InputError(
                    f"--column {typed}=...: there is no such field. Write FIELD=COLUMN, where "
                    f"FIELD is one of {', '.join(self.known)}."
                )
        return replace(
            self,
            given={ours[_plain_name(typed)]: name for typed, name in columns.items()},
            remedy="Rename them, or map them with `cutline import --column FIELD=COLUMN`.",
        )

    def match(self, place: Place, names: Iterable[str]) -> dict[str, str]:
        """Our name for each field that is there, mapped to the source's."""
        found: dict[str, str] = {}
        for name in names:
            for ours in self._fields.get(_plain_name(name), ()):
                if ours in found:
                    raise place.error(
                        f"both {found[ours]!r} and {name!r} stand for `{ours}`. "
                        "Remove or rename one."
                    )
                found[ours] = name
        return found

    def missing(self, names: Iterable[str]) -> list[str]:
        present = {ours for name in names for ours in self._fields.get(_plain_name(name), ())}
        absent = [f"`{name}`" for ours, name in self.given.items() if ours not in present]
        return absent + [
            " or ".join(f"`{ours}`" for ours in group)
            for group in self.required
            if present.isdisjoint(group) and self.given.keys().isdisjoint(group)
        ]

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        """Those that each name stands for. A name that `--column` took is not also its namesake."""
        taken: dict[str, list[str]] = {}
        for ours, name in self.given.items():
            taken.setdefault(_plain_name(name), []).append(ours)
        return {_plain_name(ours): [ours] for ours in self.known if ours not in self.given} | taken

    def require(self, file: Path, names: list[str]) -> None:
        if missing := self.missing(names):
            found = ", ".join(repr(name[:40]) for name in names[:40]) or "nothing"
            raise InputError(
                f"{file}: there is no column {', and no '.join(missing)}. "
                f"Found {found}. {self.remedy}"
            )


Rows = Iterator[tuple[Place, dict[str, Any]]]
Reader = Callable[[Path, Columns], Rows]


# Rows of named values, streamed from JSON Lines, JSON, CSV and TSV.

SEPARATORS = ",;\t|"
_QUOTED = re.compile(r'"[^"]*"')
_PROSE = re.compile(r"[,;](?= )|,(?=\d{3}\b|\d+(,|$))|[,;][\"'’”)]* |[,;]$", re.M)
_PHOTO_THEN = r"(?im)^[^\s<>]{1,255}\.(jpe?g|png|webp|tiff?|gif|heic)\"? ?"


def json_lines(file: Path, columns: Columns) -> Rows:
    def values() -> Iterator[tuple[Place, Any]]:
        for number, line in enumerate(_lines(file), 1):
            place = Place(file, number)
            try:
                if line.strip():
                    yield place, nesting.loads(line)
            except json.JSONDecodeError as error:
                raise place.error(
                    f"not valid JSON ({error.msg}). Each line must hold one "
                    "whole record; for a list of records, use --format json."
                ) from None

    return _objects(file, values(), columns)


def json_list(file: Path, columns: Columns) -> Rows:
    def values() -> Iterator[tuple[Place, Any]]:
        number = 0
        try:
            with file.open(encoding="utf-8-sig") as text:
                opening = text.read(4096).lstrip()[:1]
                if not opening:
                    return
                text.seek(0)
                as_bytes = nesting.Shallow(lambda size: text.read(size).encode())
                prefix = "item" if opening == "[" else ""
                found = ijson.items(as_bytes, prefix, multiple_values=True)
                for number, value in enumerate(found, 1):
                    yield Place(file, number, "record"), value
        except UnicodeError:
            raise _not_utf8(file) from None
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            cause = getattr(error, "msg", str(error)).splitlines()[0].rstrip(".")
            raise Place(file, number + 1, "record").error(
                f"not valid JSON ({cause}). The file must be one whole list of records, with "
                "null in place of any NaN."
            ) from None

    return _objects(file, values(), columns)


def _objects(file: Path, values: Iterator[tuple[Place, Any]], columns: Columns) -> Rows:
    """JSON has no header and may omit what is empty, so its first records stand in for one."""
    objects = (_object(place, value) for place, value in values)
    first = list(islice(objects, HEADER_WITHIN_LINES))
    if first:
        columns.require(file, list(dict.fromkeys(name for _, value in first for name in value)))
    for place, value in chain(first, objects):
        yield place, {ours: value[name] for ours, name in columns.match(place, value).items()}


def _object(place: Place, value: Any) -> tuple[Place, dict[str, Any]]:
    if not isinstance(value, dict):
        hint = " For a list of records, use --format json." if place.unit == "line" else ""
        raise place.error(f'a record must be an object, as in {{"image": ...}}.{hint}')
    return place, value


def delimited(file: Path, columns: Columns) -> Rows:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_CHARACTERS))
    lines = _lines(file)
    above, separator, header, first_lines = _find_header(file, lines, columns)
    matched = columns.match(Place(file, above), header)
    cell_of = {ours: header.index(name) for ours, name in matched.items()}
    named_width = max(at for at, name in enumerate(header, 1) if name.strip())
    written: list[str] = []  # the lines of the row that is being read
    reader = csv.reader(
        (written.append(line) or line for line in chain(first_lines, lines)),  # type: ignore[func-returns-value]
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    is_spaced = any(
        f"{separator} " in _QUOTED.sub("", line) for line in islice(_lines(file), above - 1, above)
    )
    prose = {cell_of.get(name) for name in ("caption", "article", "headline", "credit")}
    lone: Place | None = None  # a row of one cell, which only a footer may be
    first_of_width: dict[int, Place] = {}
    while True:
        place = Place(file, above + reader.line_num + 1)
        written.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            raise place.error(
                f"the row cannot be read ({error}). A cell with a quotation mark in it must be "
                'wrapped in quotation marks, with its own doubled: "She said ""yes""".'
            ) from None
        if cells is None:
            return
        filled = [at for at, cell in enumerate(cells) if cell.strip()]
        if not filled or cells == header:
            continue
        # An unquoted "Mara, left." becomes two cells, of which the second begins with a space.
        bare = _QUOTED.sub("", "".join(written)).split(separator)
        spaced = (
            [] if is_spaced else [at for at, cell in enumerate(bare) if re.match(r" +\S", cell)]
        )
        has_surplus = len(cells) > len(header) or filled[-1] >= named_width
        is_shifted = 1 not in spaced and any(at in prose and bare[at][1].islower() for at in spaced)
        if filled[-1] >= len(header) or 1 < len(cells) < named_width or (spaced and has_surplus):
            raise _uneven(place, len(cells), len(header), separator)
        if is_shifted:
            raise _uneven(place, len(header), len(header), separator)
        if len(cells) > 1:  # a separator after the last cell is harmless only if every row has one
            first_of_width.setdefault(max(len(cells), len(header)), place)
            if len(first_of_width) > 1:
                widest = max(first_of_width)
                raise _uneven(first_of_width[widest], widest, len(header), separator)
        if len(written) > 1 and any(
            _holds_rows(cell, at, named_width, separator) for at, cell in enumerate(cells)
        ):
            raise place.error(
                f"a quotation mark opens a cell that runs on over the next {len(written) - 1:,} "
                "lines, which look like rows. Wrap a cell that has a quotation mark in quotation "
                'marks, with its own doubled: """We won,"" he said." Or use JSON Lines.'
            )
        if len(cells) == 1 < named_width:
            lone = lone or place
        elif lone:
            raise lone.error(
                "the row has one cell, as if the row above ran on. Wrap cells that hold a line "
                "break in quotation marks, or remove this line."
            )
        yield place, {ours: cells[at] for ours, at in cell_of.items() if at < len(cells)}


def _uneven(place: Place, cells: int, header: int, separator: str) -> InputError:
    count = (
        f"has {cells} cells and the header {header}"
        if cells != header
        else "seems shifted among its columns"
    )
    return place.error(
        f"the row {count}. Wrap cells that hold {separator!r} or a line break in quotation marks, "
        "and give every row the same cells, with the empty ones."
    )


def _holds_rows(cell: str, column: int, width: int, separator: str) -> bool:
    """Whether a quoted cell has the separators of rows that two stray quotation marks enclose."""
    lines = [line for line in _PROSE.sub("", cell).split("\n") if line.strip()]
    if len(lines) < 2 or cell.lstrip().startswith(("[", "{", "<")):
        return False
    first, *inner, last = (line.count(separator) for line in lines)
    has_their_shape = first >= width - 1 - column and min(inner, default=width) >= width - 1
    begins_with_photo = re.search(_PHOTO_THEN + re.escape(separator), cell.partition("\n")[2])
    return bool(begins_with_photo) or (width > 1 and has_their_shape and last >= column)


def _find_header(
    file: Path, lines: Iterator[str], columns: Columns
) -> tuple[int, str, list[str], list[str]]:
    """The header's line number, separator and names, and the lines read beyond it."""
    first = list(islice(lines, HEADER_WITHIN_LINES))
    nearest: tuple[tuple[int, int], list[str]] = (-len(columns.required), 0), []
    for number, line in enumerate(first, 1):
        for separator in SEPARATORS:
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            missing = len(columns.missing(names))
            if not missing:
                return number, separator, names, first[number:]
            likeness = -missing, int(sum(bool(name.strip()) for name in names) > 2)
            if likeness > nearest[0] or not nearest[1]:
                nearest = likeness, names
    columns.require(file, nearest[1])
    raise AssertionError("require() refuses names that lack a column")


def _lines(file: Path) -> Iterator[str]:
    try:
        with file.open("rb") as start:
            first_break = re.search(rb"\r?\n|\r", start.read(2**20))
        # The first line's end says what ends a line. A lone CR elsewhere is a break within a cell.
        newline = None if first_break and first_break[0] == b"\r" else "\n"
        with file.open(encoding="utf-8-sig", newline=newline) as text:
            lines = iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise Place(file, number).error(
                        f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters. "
                        "Put each record on a line of its own."
                    )
                if "\0" in line:
                    raise Place(file, number).error(
                        "the line holds a NUL byte. Remove it or, if the file is UTF-16, save it "
                        "as UTF-8."
                    )
                yield line.rstrip("\r\n").replace("\r", "\u2028") + "\n"
    except UnicodeError:
        raise _not_utf8(file) from None


def _not_utf8(file: Path) -> InputError:
    return InputError(f'{file}: the text is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").')
