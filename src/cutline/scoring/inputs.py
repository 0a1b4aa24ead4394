"""Captions to score, from whichever kind of file holds them. The suffix tells which."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cutline.scoring import generations as ours
from cutline.scoring.generations import Generation, collect, from_record
from cutline.scoring.json_records import LINE_SUFFIXES, read_records, read_text
from cutline.scoring.keyed import read_keyed
from cutline.support.errors import InputError
from cutline.support.progress import notice

JSON_SUFFIXES = (".json", *LINE_SUFFIXES)
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
REFERENCE_COLUMNS = ("reference", "raw_caption", *ours.NUMBERED_REFERENCES)
BINARY_TABLE_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")

_is_printed_list = re.compile(r"""\s*\[\s*["'].*["']\s*\]\s*""", re.DOTALL).fullmatch


def holds_references(file: Path) -> bool:
    if file.suffix.lower() in LINE_SUFFIXES:
        return ours.has_reference(next((row for _, row in ours.line_records(file)), {}))
    return file.suffix.lower() in TABLE_SUFFIXES


def read_captions(
    file: Path, references: Sequence[Path] = (), *, stored_entities: bool = False
) -> list[Generation]:
    """`references` serve only a file without its own: results by id, or lines of text."""
    suffix = file.suffix.lower()
    if suffix in BINARY_TABLE_SUFFIXES:
        raise InputError(f"{file}: {suffix} files are not scored. Save the table as CSV in UTF-8.")
    is_apart = bool(references) and not holds_references(file)
    if stored_entities and (is_apart or suffix in TABLE_SUFFIXES):
        raise InputError(f"{file}: this kind of file holds no entities. Drop --stored-entities.")
    if is_apart:
        items = (_keyed if suffix in JSON_SUFFIXES else _text_lines)(file, references)
    elif suffix in TABLE_SUFFIXES:
        items = _table(file)
    elif suffix == ".txt" and not read_text(file).lstrip().startswith("{"):
        raise InputError(f"{file}: a text file needs its true captions. Add --references FILE.")
    else:
        rows = read_records(file)[0] if suffix == ".json" else ours.line_records(file)
        items = collect(rows, lambda row: _whole(row, stored_entities))
    if not items:
        raise InputError(f"{file}: the file holds no captions. Check the job that wrote it.")
    return items


def _whole(record: dict[str, Any], stored_entities: bool) -> Generation:
    if "image_id" in record and not ours.has_reference(record):
        raise ValueError("results by id need their true captions. Add --references FILE.json.")
    return from_record(record, stored_entities)


def _table(file: Path) -> list[Generation]:
    # Slow to import, and needed only here.
    from cutline.importers.columns import Columns
    from cutline.importers.tables import delimited

    names = ("generation", "id", "article_id", "web_url", "image", "image_path")
    required = ("reference", "raw_caption", "reference_1"), ("generation",)
    columns = Columns((*names, *REFERENCE_COLUMNS), required)

    def parse(row: dict[str, str]) -> Generation:
        if "generation" not in row:
            raise ValueError("the row is cut short. Fill in its other cells, or remove it.")
        record: dict[str, Any] = {name: row[name].strip() for name in names if name in row}
        for name in {"id", "article_id"} & record.keys():
            record[name] = re.sub(r"^(\d+)\.0$", r"\1", record[name])  # as pandas writes 7
        texts = [row[name] for name in REFERENCE_COLUMNS if name in row and row[name].strip()]
        if any(map(_is_printed_list, texts)):
            raise ValueError(
                "the reference is a list in one cell. Put its captions in the columns reference, "
                "reference_2 and so on, or save the table as JSON Lines."
            )
        return from_record(record | {"reference": texts})

    return collect(delimited(file, columns), parse)


def _keyed(file: Path, references: Sequence[Path]) -> list[Generation]:
    for source in references:
        if source.suffix.lower() in (".txt", *TABLE_SUFFIXES):
            raise InputError(
                f"{source}: {file} is JSON, so its references must be too. Write them as "
                '[{"image_id": 7, "caption": "..."}].'
            )
    return read_keyed(file, references)


def _text_lines(file: Path, references: Sequence[Path]) -> list[Generation]:
    """Line n of every file is sample n, so a blank line counts unless it trails them all."""
    columns = []
    for source in references:
        if source.suffix.lower() in JSON_SUFFIXES + TABLE_SUFFIXES:
            raise InputError(
                f"{source}: {file} is read as lines of text, so its references must be too. "
                "If it holds COCO results, end its name in .json."
            )
        columns.append(_lines(source, read_text(source).rstrip()))
    if not (count := len(columns[0])):
        raise InputError(f"{references[0]}: the file is empty. Put one caption on each line.")
    lines = _lines(file, read_text(file))
    while len(lines) > count and not lines[-1].strip():
        lines.pop()
    for source, column in zip((*references, file), (*columns, lines), strict=True):
        if len(column) != count:
            raise InputError(
                f"{source} has {len(column):,} lines and {references[0]} has {count:,}. Put one "
                "caption on each line, in the same order, with a blank line for an empty one."
            )
    for source, column in zip(references, columns, strict=True):
        for number, line in enumerate(column, 1):
            try:
                column[number - 1] = ours.reference(line)
            except ValueError as error:
                raise InputError.at(source, number, str(error)) from None
    return [
        Generation(str(number), None, tuple(texts), ours.caption(line, "generation"))
        for number, (line, *texts) in enumerate(zip(lines, *columns, strict=True), 1)
    ]


def _lines(file: Path, text: str) -> list[str]:
    """A carriage return ends a line only in a file that has no line feeds between its lines."""
    if "\n" not in text.rstrip():
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.removesuffix("\n").split("\n") if text else []
    if broken := [number for number, line in enumerate(lines, 1) if "\r" in line.strip()]:
        notice(
            f"{file}: a carriage return inside a line is read as a space, on {len(broken):,} of "
            f"its lines (first on line {broken[0]})."
        )
    if len(lines) > 1 and all(re.match(r"\S+\t+\S", line) for line in lines):
        raise InputError(
            f"{file}: every line starts with a word and a tab, and such an id would be scored. "
            "Leave only the captions, or use a table with the columns reference and generation."
        )
    return lines
