"""The records of a JSON file, however another tool has wrapped them."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from cutline.corpus.records import Place
from cutline.scoring import generations as ours
from cutline.scoring.sources import InMemory, Source
from cutline.support import nesting
from cutline.support.errors import InputError

LINE_SUFFIXES = (".jsonl", ".ndjson")
WRAPPERS = {
    "annotations": "annotation",  # COCO
    "images": "image",  # Karpathy
    "logs": "record",  # lmms-eval before it wrote JSON Lines
    "results": "record",
    "predictions": "record",
}
_FIELDS = frozenset({"image_id", "caption", "generation", "filtered_resps"})

Row = tuple[Place, Any]


def read_records(file: Source) -> tuple[list[Row], list[Row]]:
    """Those with captions, and the descriptions of images that COCO keeps apart from them."""
    if isinstance(file, InMemory):
        return _unwrapped(Path(file.name), file.content, "[]")
    if file.suffix.lower() in LINE_SUFFIXES:
        return list(ours.line_records(file)), []
    text = read_text(file)
    try:
        content = nesting.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data" and "\n" not in text[: error.pos].strip():
            return list(ours.line_records(file)), []
        problem = f"not valid JSON ({error.msg}). If the file is cut short, write it again."
        raise InputError.at(file, error.lineno, problem) from None
    return _unwrapped(file, content, text)


def _unwrapped(file: Path, content: Any, text: str) -> tuple[list[Row], list[Row]]:
    if not isinstance(content, dict):
        return _listed(file, content), []
    if not _FIELDS.isdisjoint(content):
        if rows := _by_column(content):
            return _listed(file, rows), []
        return _listed(file, [content]), []
    for name, unit in WRAPPERS.items():
        if name in content:
            images = content.get("images", []) if name == "annotations" else []
            return _listed(file, content[name], unit), _listed(file, images, "image")
    return _by_id(file, content, text), []


def _by_column(content: dict[str, Any]) -> list[dict[str, Any]]:
    """The rows of a table that is written as one list a column."""
    lengths = {len(column) if isinstance(column, list) else 0 for column in content.values()}
    if len(lengths) > 1 or 0 in lengths:
        return []
    return [dict(zip(content, row, strict=True)) for row in zip(*content.values(), strict=True)]


def _listed(file: Path, values: Any, unit: str = "record") -> list[Row]:
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise InputError(
            f'{file}: no list of {unit}s. Write [{{"image_id": 7, "caption": "..."}}], or '
            '{"7": "..."}.'
        )
    return [(Place(file, number, unit), value) for number, value in enumerate(values, 1)]


def _by_id(file: Path, content: dict[str, Any], text: str) -> list[Row]:
    # Of a key that comes twice, `content` has only the last.
    for key, count in Counter(key for key, _ in json.loads(text, object_pairs_hook=list)).items():
        if count > 1:
            raise InputError(f"{file}: the id {key!r} comes {count} times. Give each one entry.")
    return [
        (
            Place(file, number, "entry"),
            (value if isinstance(value, dict) else {"caption": value}) | {"id": id, "image_id": id},
        )
        for number, (id, value) in enumerate(content.items(), 1)
    ]


def read_text(file: Path) -> str:
    """With its line ends as they are."""
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeError:
        raise InputError(f"{file}: the text is not valid UTF-8. Save the file as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}). Check the path.") from None
