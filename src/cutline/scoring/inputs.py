"""Captions to score, from whichever kind of file holds them. The suffix tells which."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cutline.corpus.records import Place
from cutline.scoring import generations as ours
from cutline.scoring.generations import Generation, collect, from_record, read_generations
from cutline.support.errors import InputError
from cutline.support.progress import notice

LINE_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
REFERENCE_COLUMNS = ("reference", "raw_caption", *ours.NUMBERED_REFERENCES)
BINARY_TABLE_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")

_is_printed_list = re.compile(r"""\s*\[\s*["'].*["']\s*\]\s*""", re.DOTALL).fullmatch


def holds_references(file: Path) -> bool:
    return file.suffix.lower() in LINE_SUFFIXES + TABLE_SUFFIXES


def read_captions(
    file: Path, references: Sequence[Path] = (), *, stored_entities: bool = False
) -> list[Generation]:
    """`references` serve only a file without its own: COCO results, or lines of text."""
    suffix = file.suffix.lower()
    if suffix in BINARY_TABLE_SUFFIXES:
        raise InputError(f"{file}: {suffix} files are not scored. Save the table as CSV in UTF-8.")
    is_apart = bool(references) and not holds_references(file)
    if stored_entities and (is_apart or suffix in TABLE_SUFFIXES):
        raise InputError(f"{file}: this kind of file holds no entities. Drop --stored-entities.")
    if is_apart:
        items = (_coco if suffix == ".json" else _text_lines)(file, references)
    elif suffix in TABLE_SUFFIXES:
        items = _table(file)
    elif suffix == ".json" and _text(file).lstrip().startswith("["):
        items = collect(_records(file, _json(file)), lambda row: _listed(row, stored_entities))
    elif suffix == ".txt" and not _text(file).lstrip().startswith("{"):
        raise InputError(f"{file}: a text file needs its true captions. Add --references FILE.")
    else:
        items = read_generations(file, stored_entities=stored_entities)
    if not items:
        raise InputError(f"{file}: the file holds no captions. Check the job that wrote it.")
    return items


def _listed(record: dict[str, Any], stored_entities: bool) -> Generation:
    if "image_id" in record and "generation" not in record:
        raise ValueError("COCO results need their annotations. Add --references FILE.json.")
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


def _coco(file: Path, references: Sequence[Path]) -> list[Generation]:
    truth: defaultdict[str, list[str]] = defaultdict(list)
    articles = {}
    for source in references:
        content = _json(source)
        annotations = content.get("annotations") if isinstance(content, dict) else None
        for place, record in _records(source, annotations, "annotation"):
            try:
                truth[_image_id(record)].append(ours.reference(record["caption"]))
            except ValueError as error:
                raise place.error(str(error)) from None
        for place, record in _records(source, content.get("images", []), "image"):
            try:
                articles[ours.identifier(record, "id")] = ours.identifier(record, "article_id")
            except ValueError as error:
                raise place.error(str(error)) from None

    def parse(record: dict[str, Any]) -> Generation:
        if (id := _image_id(record)) not in truth:
            raise ValueError(f"image {id!r} has no reference. Give --references the same split.")
        text = ours.caption(record["caption"], "generation")
        return Generation(id, articles.get(id), tuple(truth[id]), text)

    items = collect(_records(file, _json(file)), parse)
    if 0 < len(items) < len(truth):
        notice(f"{file}: only {len(items):,} of the {len(truth):,} annotated images have a result.")
    return items


def _image_id(record: dict[str, Any]) -> str:
    if (id := ours.identifier(record, "image_id")) is None or "caption" not in record:
        raise ValueError('a field is missing. In COCO, each is {"image_id": 7, "caption": "..."}.')
    return id


def _text_lines(file: Path, references: Sequence[Path]) -> list[Generation]:
    """Line n of every file is sample n, so a blank line counts unless it trails them all."""
    columns = []
    for source in references:
        if holds_references(source) or source.suffix.lower() == ".json":
            raise InputError(
                f"{source}: {file} is read as lines of text, so its references must be too. "
                "If it holds COCO results, end its name in .json."
            )
        columns.append(_text(source).rstrip().split("\n"))
    count = len(columns[0])
    lines = text.removesuffix("\n").split("\n") if (text := _text(file)) else []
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


def _records(file: Path, values: Any, unit: str = "record") -> Iterator[tuple[Place, Any]]:
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise InputError(
            f'{file}: no list of {unit}s. COCO results are [{{"image_id": 7, "caption": "..."}}], '
            'and their references hold such a list under "annotations".'
        )
    return ((Place(file, number, unit), value) for number, value in enumerate(values, 1))


def _json(file: Path) -> Any:
    try:
        return json.loads(_text(file))
    except json.JSONDecodeError as error:
        problem = f"not valid JSON ({error.msg}). If the file is cut short, write it again."
        raise InputError.at(file, error.lineno, problem) from None


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file}: the text is not valid UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None
