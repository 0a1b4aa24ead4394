"""Captions as a caller gives them (files, lists or data frames), and the records in those."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from cutline.core.errors import InputError
from cutline.formats.records import Place
from cutline.formats.text_files import Row, json_lines, json_values, read_text

AnyCaptions = str | PathLike[str] | Iterable[Any]
"""A path; a list of captions or of records; a mapping from ids to captions; a data frame."""
LINE_SUFFIXES = (".jsonl", ".ndjson")
JSON_SUFFIXES = (".json", *LINE_SUFFIXES)
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
LONGEST_PATH = 1000
_WRAPPERS = {
    "annotations": "annotation",  # COCO
    "images": "image",  # Karpathy
    "logs": "record",  # lmms-eval before it wrote JSON Lines
    "results": "record",
    "predictions": "record",
}
"""The keys under which other tools list records, and what a message calls one."""
_FIELDS = frozenset({"image_id", "caption", "generation", "filtered_resps"})


@dataclass(frozen=True)
class InMemory:
    """What a file would hold, under a name for messages."""

    name: str
    content: list[Any] | dict[str, Any]

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        """Of the kind of file that it is read like."""
        has_records = isinstance(self.content, dict) or any(
            isinstance(item, dict) for item in self.content
        )
        return ".json" if has_records else ".txt"


Source = Path | InMemory


def source_of(given: AnyCaptions, name: str) -> Source:
    [source, *others] = sources_of(given, name) or [InMemory(name, [])]
    if others:
        raise InputError(f"{name} is a list of files. Give one file, or a list of captions.")
    return source


def sources_of(given: AnyCaptions | None, name: str) -> list[Source]:
    """One, unless it is a list of files or of data frames."""
    if given is None:
        return []
    if isinstance(given, str | PathLike):
        return [_existing(given)]
    if isinstance(given, list | tuple) and given and all(hasattr(one, "columns") for one in given):
        return [source_of(table, f"{name} {number}") for number, table in enumerate(given, 1)]
    content = _plain(given, name)
    if isinstance(content, list) and all(map(_is_path, content)):
        return list(map(_existing, content))
    return [InMemory(name, content)]


def _is_path(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, PathLike)
    if item.lower().endswith((".txt", *JSON_SUFFIXES, *TABLE_SUFFIXES)):
        return True
    try:
        return len(item) < LONGEST_PATH and Path(item).expanduser().is_file()
    except (OSError, RuntimeError):  # a caption that no file could be named
        return False


def _existing(given: str | PathLike[str]) -> Path:
    try:
        if not (path := Path(given).expanduser()).is_dir() and path.exists():
            return path
    except (OSError, RuntimeError):
        pass
    hint = " Captions themselves go in a list." * (" " in str(given).strip())
    raise InputError(f"{str(given)[:LONGEST_PATH]}: there is no such file. Check the path.{hint}")


def _plain(given: Any, name: str) -> list[Any] | dict[str, Any]:
    if hasattr(given, "to_pylist"):  # Arrow
        given = given.to_pylist()
    elif hasattr(given, "to_dicts"):  # Polars
        given = given.to_dicts()
    elif hasattr(given, "iloc"):
        given = _from_pandas(given)
    if not isinstance(given, Iterable) or isinstance(given, bytes | set | frozenset):
        raise InputError(
            f"{name} is of type {type(given).__name__}. Give a file's path, a list of captions or "
            "of records, a dictionary from ids to captions, or a data frame."
        )
    return _value(given if isinstance(given, Mapping) else list(given))


def _from_pandas(table: Any) -> Any:
    """An index with a name, or of text, holds ids. Any other only numbers the rows."""
    index = table.index
    has_ids = index.nlevels == 1 and (index.name is not None or index.inferred_type == "string")
    table = table.astype(object).where(table.notna(), None)
    if table.ndim == 1:
        pairs = table.items()
        return [{"id": id, "caption": text} for id, text in pairs] if has_ids else table.tolist()
    rows = table.to_dict("records")
    key = index.name or "id"
    return [{key: id} | row for id, row in zip(index, rows, strict=True)] if has_ids else rows


def _value(value: Any) -> Any:
    """As JSON would hold it."""
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_value, value))
    return None if isinstance(value, float) and math.isnan(value) else value


def read_records(file: Source) -> tuple[list[Row], list[Row]]:
    """Those with captions, and the descriptions of images that COCO keeps apart from them."""
    if isinstance(file, InMemory):
        return _unwrapped(Path(file.name), file.content, "[]")
    if file.suffix.lower() in LINE_SUFFIXES:
        return list(json_lines(file)), []
    values = json_values(file, text := read_text(file))
    return _unwrapped(file, values[0] if len(values) == 1 else values, text)


def _unwrapped(file: Path, content: Any, text: str) -> tuple[list[Row], list[Row]]:
    if not isinstance(content, dict):
        return _listed(file, content), []
    if not _FIELDS.isdisjoint(content):
        return _listed(file, _by_column(content) or [content]), []
    for name, unit in _WRAPPERS.items():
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
