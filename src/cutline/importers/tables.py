"""Rows of named values, streamed from JSON Lines, JSON, CSV and TSV."""

import csv
import json
from collections.abc import Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson

from cutline.corpus.records import MAX_RECORD_CHARACTERS, Place
from cutline.importers.columns import HEADER_WITHIN_LINES, Columns, Rows
from cutline.support.errors import InputError

SEPARATORS = ",;\t|"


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
    reader = csv.reader(
        chain(first_lines, lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    lone: Place | None = None  # a row of one cell, which only a footer may be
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
        if len(cells) == 1 < named_width:
            lone = lone or place
        elif lone:
            raise lone.error(
                "the row has one cell, as if the row above ran on. Wrap cells that hold a line "
                "break in quotation marks, or remove this line."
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
