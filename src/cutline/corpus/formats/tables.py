"""Rows of named values, streamed from JSON Lines, JSON, CSV, TSV and Parquet."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from cutline.corpus.records import MAX_RECORD_CHARACTERS, Place
from cutline.support.errors import InputError

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50


@lru_cache(1024)
def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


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


def json_lines(file: Path, columns: Columns) -> Rows:
    def values() -> Iterator[tuple[Place, Any]]:
        for number, line in enumerate(_lines(file), 1):
            place = Place(file, number)
            try:
                if line.strip():
                    yield place, json.loads(line)
            except (ValueError, RecursionError) as error:
                raise place.error(
                    f"not valid JSON ({getattr(error, 'msg', error)}). Each line must hold one "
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
                as_bytes = SimpleNamespace(read=lambda size: text.read(size).encode())
                prefix = "item" if opening == "[" else ""
                found = ijson.items(as_bytes, prefix, multiple_values=True)
                for number, value in enumerate(found, 1):
                    yield Place(file, number, "record"), value
        except UnicodeError:
            raise _not_utf8(file) from None
        except ijson.JSONError as error:
            cause = str(error).splitlines()[0].rstrip(".")
            raise Place(file, number + 1, "record").error(
                f"not valid JSON ({cause}). The file must be one whole list of records."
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
    reader = csv.reader(
        chain(first_lines, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    while True:
        place = Place(file, above + reader.line_num + 1)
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
        if filled[-1] >= len(header) or 1 < len(cells) < named_width:
            raise place.error(
                f"the row has {len(cells)} cells and the header {len(header)}. Wrap cells that "
                f"hold {separator!r} or a line break in quotation marks, and keep empty cells."
            )
        yield place, {ours: cells[at] for ours, at in cell_of.items() if at < len(cells)}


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


def parquet(file: Path, columns: Columns) -> Rows:
    # Imported here so that scoring a CSV starts quickly.
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20) as table:
            names = table.schema_arrow.names
            columns.require(file, names)
            matched = columns.match(Place(file, 1, "row"), names)
            batches = table.iter_batches(64, columns=list(matched.values()), use_threads=False)
            for number, row in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
                if any(value not in (None, "") for value in row.values()):
                    yield Place(file, number, "row"), {k: row[name] for k, name in matched.items()}
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: not a whole Parquet file ({error}). Export it again.") from None


def _lines(file: Path) -> Iterator[str]:
    try:
        with file.open(encoding="utf-8-sig") as text:
            lines = iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if len(line) > MAX_RECORD_CHARACTERS:
                    raise Place(file, number).error(
                        f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters. "
                        "Put each record on a line of its own."
                    )
                yield line
    except UnicodeError:
        raise _not_utf8(file) from None


def _not_utf8(file: Path) -> InputError:
    return InputError(f'{file}: the text is not UTF-8. Save it as UTF-8 (in Excel, "CSV UTF-8").')
