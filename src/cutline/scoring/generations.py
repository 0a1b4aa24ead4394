"""The generations file: JSON Lines with one caption and its references on each line."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutline.scoring.cleaning import normalise
from cutline.support.errors import InputError
from cutline.support.files import atomic_path

FORMAT_VERSION = 1
_EXAMPLE = '{"reference": "...", "generation": "..."}'


@dataclass(frozen=True, slots=True)
class Generation:
    id: str | None
    article_id: str | None
    references: tuple[str, ...]
    generation: str


def write_generations(path: str | Path, generations: Iterable[Generation]) -> None:
    """Write each as it arrives. The file appears only once it is complete."""
    with (
        atomic_path(Path(path)) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        for item in generations:
            record = {
                "format_version": FORMAT_VERSION,
                "id": item.id,
                "article_id": item.article_id,
                "reference": item.references[0] if len(item.references) == 1 else item.references,
                "generation": item.generation,
            }
            known = {name: value for name, value in record.items() if value is not None}
            file.write(json.dumps(known, ensure_ascii=False) + "\n")


def read_generations(path: str | Path) -> list[Generation]:
    """Every line of the file. Captions come normalised, so taggers see what the metrics see."""
    generations = []
    first_lines: dict[str, int] = {}
    for number, line in _lines(Path(path)):
        try:
            item = _parse(line)
        except ValueError as error:
            raise InputError.at(path, number, str(error)) from None
        if item.id is not None and first_lines.setdefault(item.id, number) != number:
            raise InputError.at(
                path,
                number,
                f"duplicate id {item.id!r}, first used on line {first_lines[item.id]}. Give each "
                "photo one line, with several references as a list.",
            )
        generations.append(item)
    if not generations:
        raise InputError.at(path, None, f"the file is empty. Each line should be {_EXAMPLE}.")
    return generations


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        # Bytes that do not decode are let through here so that `_parse` can name their line.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check the path."
        raise InputError.at(path, None, problem) from None


def _parse(line: str) -> Generation:
    record = _record(line)
    version = record.get("format_version", FORMAT_VERSION)
    if not isinstance(version, int | float):
        raise ValueError(f"format_version is {version!r}. It should be {FORMAT_VERSION}.")
    if version > FORMAT_VERSION:
        raise ValueError(
            f"format version {version} is newer than this cutline reads ({FORMAT_VERSION}). "
            "Upgrade cutline."
        )
    for name in ("reference", "generation"):
        if name not in record:
            found = ", ".join(record) or "no fields"
            raise ValueError(f"no {name!r} field (found {found}). Each line should be {_EXAMPLE}.")
    given = record["reference"]
    references = tuple(
        _caption(text, "reference") for text in (given if isinstance(given, list) else [given])
    )
    if not references or not all(references):
        raise ValueError("the reference is empty. Supply the true caption, or remove the line.")
    return Generation(
        _identifier(record, "id"),
        _identifier(record, "article_id"),
        references,
        _caption(record["generation"], "generation"),
    )


def _record(line: str) -> dict[str, Any]:
    record, cause = None, ""
    try:
        record = json.loads(line.rstrip())
    except json.JSONDecodeError as error:
        if not line.endswith("\n") and line.lstrip().startswith("{"):
            raise ValueError(
                "the last line is cut short. Finish the job that wrote it, or remove the line."
            ) from None
        cause = f" (column {error.colno}: {error.msg})"
    _require_unicode(line)
    if not isinstance(record, dict):
        raise ValueError(f"not a complete JSON object{cause}. Each line should be {_EXAMPLE}.")
    return {name.strip().lower(): value for name, value in record.items()}


def _caption(value: Any, name: str) -> str:
    if not isinstance(value, str):
        remedy = 'Write "" for an empty one.' if name == "generation" else "Supply the caption."
        raise ValueError(f"the {name} is {json.dumps(value)[:40]}, not text. {remedy}")
    _require_unicode(value)  # JSON can spell half of a surrogate pair
    return normalise(value)


def _identifier(record: dict[str, Any], name: str) -> str | None:
    value = record.get(name)
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column with gaps
        value = int(value)
    if value is not None and type(value) not in (str, int):
        raise ValueError(f"the {name} is {json.dumps(value)[:40]}. Use text or a whole number.")
    return None if value in (None, "") else str(value)


def _require_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("the text is not valid UTF-8. Save the file as UTF-8.") from None
