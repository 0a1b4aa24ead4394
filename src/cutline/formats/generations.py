"""The generations file: JSON Lines with one caption and its references on each line."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from cutline.core import nesting
from cutline.core.errors import InputError
from cutline.core.files import atomic_path
from cutline.formats.cleaning import normalise
from cutline.formats.records import Entity, Place
from cutline.formats.replies import is_refusal

# A record of the log that lmms-eval writes with --log_samples.

RESPONSE = "filtered_resps"
MAX_PRINTED_LIST = 1_000_000  # characters; Python's parser takes far more memory than its input


def as_ours(record: dict[str, Any]) -> dict[str, Any]:
    response = record[RESPONSE]
    while isinstance(response, list) and len(response) == 1:
        response = response[0]
    if isinstance(response, list):
        raise ValueError(
            f"{RESPONSE} holds {len(response)} replies. Give the log of a captioning task, with "
            "one reply for each photo."
        )
    return {"id": record.get("doc_id"), "reference": _references(record), "generation": response}


def _references(record: dict[str, Any]) -> Any:
    target = record.get("target")
    if isinstance(target, list):
        return target
    # Each metric repeats what it was given. A task such as flickr30k has the captions only there.
    for value in record.values():
        if isinstance(value, dict) and "pred" in value and value.get("answer"):
            return value["answer"]
    # Where its dataset lacks the field that a task names, the name itself is logged.
    if not isinstance(target, str) or re.fullmatch(r"[\w\[\]]*", target, re.ASCII):
        raise ValueError(
            f"the target is {str(target)[:40]!r}, which is no caption. Give the log of a "
            "captioning task whose split has references."
        )
    if not re.match(r"""\s*\[\s*["']""", target):
        return target
    try:  # a list, as str() prints it
        if len(target) <= MAX_PRINTED_LIST:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(target.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        pass
    raise ValueError("the target is not a whole list of captions. Write the log again.")


FORMAT_VERSION = 1
_EXAMPLE = '{"reference": "...", "generation": "..."}'
OTHER_NAMES = {
    "raw_caption": "reference",  # these three are Tell's
    "web_url": "article_id",
    "image_path": "image",
    "references": "reference",
    "prediction": "generation",
}
"""Other tools' fields, and what they stand for where ours are absent."""
_WITH_REFERENCE = frozenset({"reference", "references", "raw_caption", RESPONSE})
NUMBERED_REFERENCES = tuple(f"reference_{number}" for number in range(101))
_NUMBERED = frozenset(NUMBERED_REFERENCES)
_STORED_ENTITIES = ("caption_entities", "generated_entities")

ERROR, EMPTY, CUT_OFF, REFUSED = "error", "empty", "cut off", "refused"
"""What can be wrong with a reply. An error has no line."""

Raw = TypeVar("Raw")
TokenLogProb = tuple[int, int, float]
"""A token's start and end in the caption, and its log-probability in nats."""


@dataclass(frozen=True, slots=True)
class Generation:
    id: str | None
    article_id: str | None
    references: tuple[str, ...]
    generation: str
    image: str | None = None
    """Tells samples apart where there is no id. Read, never written."""
    entities: tuple[tuple[Entity, ...], ...] | None = None
    """The references' mentions and the generation's, where the file's own were asked for."""
    problem: str | None = None
    """Why the caption is not whole, where the model was watched for that."""
    log_probs: tuple[TokenLogProb, ...] | None = None
    """Of the reference."""
    context: str | None = None
    """The text that the model read, where a file made elsewhere gives it."""


def log_prob_of(tokens: Iterable[TokenLogProb], spans: Sequence[tuple[int, int]]) -> float:
    """The sum over the tokens that overlap any of `spans`."""
    return sum(
        value
        for start, end, value in tokens
        if any(start < last and first < end for first, last in spans)
    )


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
                "reference": item.references[0]
                if len(item.references) == 1
                else item.references or None,
                "generation": item.generation,
                "problem": item.problem,
                "log_probs": item.log_probs,
                "context": item.context,
            }
            known = {name: value for name, value in record.items() if value is not None}
            file.write(json.dumps(known, ensure_ascii=False) + "\n")


def are_own_records(lines: Iterable[str], needed: set[str], optional: Iterable[str]) -> bool:
    """Whether each line is a versioned JSON object with these fields, and no others."""
    needed = needed | {"format_version"}
    known = needed.union(optional)
    records = (nesting.loads(line) for line in lines if line.strip())
    return all(isinstance(one, dict) and needed <= one.keys() <= known for one in records)


def read_generations(
    path: str | Path, *, stored_entities: bool = False, may_be_empty: bool = False
) -> list[Generation]:
    """Every line of the file. Captions come normalised, so taggers see what the metrics see."""
    generations = collect(line_records(Path(path)), lambda row: from_record(row, stored_entities))
    if not (generations or may_be_empty):
        raise InputError.at(path, None, f"the file is empty. Each line should be {_EXAMPLE}.")
    return generations


def collect(
    rows: Iterable[tuple[Place, Raw]], parse: Callable[[Raw], Generation]
) -> list[Generation]:
    """Parse each row. A ValueError, or an id that comes twice, is reported with its place."""
    generations = []
    first_places: dict[str, Place] = {}
    for place, row in rows:
        try:
            item = parse(row)
        except ValueError as error:
            raise place.error(str(error)) from None
        if item.id is not None and first_places.setdefault(item.id, place) is not place:
            raise place.error(
                f"duplicate id {item.id!r}, first used on {first_places[item.id]}. Give each "
                f"photo one {place.unit}, with all its references."
            )
        generations.append(item)
    return generations


def line_records(path: Path) -> Iterator[tuple[Place, dict[str, Any]]]:
    try:
        # Bytes that do not decode are let through here so that `_record` can name their line.
        with path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield Place(path, number), _record(line)
    except ValueError as error:
        raise InputError.at(path, number, str(error)) from None
    except OSError as error:
        problem = f"cannot be read ({error.strerror}). Check the path."
        raise InputError.at(path, None, problem) from None


def has_reference(record: dict[str, Any]) -> bool:
    return any(name.strip().lower() in _WITH_REFERENCE for name in record)


def from_record(given: dict[str, Any], stored_entities: bool = False) -> Generation:
    record = {name.strip().lower(): value for name, value in given.items()}
    if RESPONSE in record and "generation" not in record:
        record = as_ours(record)
    for theirs, ours in OTHER_NAMES.items():
        if theirs in record:
            record.setdefault(ours, record[theirs])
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
            found = ", ".join(given) or "no fields"
            raise ValueError(f"no {name!r} field (found {found}). A sample is {_EXAMPLE}.")
    texts = record["reference"]
    if not isinstance(texts, list):
        texts = [texts]
        if not _NUMBERED.isdisjoint(record):  # a table's columns, saved as JSON
            texts += [record[name] for name in NUMBERED_REFERENCES if record.get(name)]
    image, problem = record.get("image"), record.get("problem")
    written = caption(record["generation"], "generation")
    return Generation(
        identifier(record, "id"),
        identifier(record, "article_id"),
        tuple(map(reference, texts or [""])),
        written,
        image if isinstance(image, str) else None,
        tuple(_mentions(record, name) for name in _STORED_ENTITIES) if stored_entities else None,
        REFUSED if is_refusal(written) else problem if isinstance(problem, str) else None,
        _log_probs(record.get("log_probs")),
        context_of(record),
    )


def context_of(record: dict[str, Any]) -> str | None:
    """Text, or a list of paragraphs. Anything else is another program's field of that name."""
    value = record.get("context")
    if isinstance(value, list) and all(isinstance(paragraph, str) for paragraph in value):
        value = "\n".join(value)
    if not isinstance(value, str):
        return None
    _require_unicode(value)
    return value


def _log_probs(value: Any) -> tuple[TokenLogProb, ...] | None:
    try:
        return tuple((int(start), int(end), float(nats)) for start, end, nats in value)
    except (
        TypeError,
        ValueError,
        OverflowError,
    ):  # absent, or another program's field of that name
        return None


def reference(value: Any) -> str:
    if text := caption(value, "reference"):
        return text
    raise ValueError("the reference is empty. Supply the true caption, or remove the sample.")


def _mentions(record: dict[str, Any], name: str) -> tuple[Entity, ...]:
    stored = record.get(name)
    if not isinstance(stored, list) or not all(
        isinstance(item, dict) and all(isinstance(item.get(key), str) for key in ("text", "label"))
        for item in stored
    ):
        raise ValueError(
            f'no list of {{"text": ..., "label": ...}} under {name!r}. Leave out '
            "--stored-entities to have the captions tagged."
        )
    return tuple(Entity(item["text"], item["label"]) for item in stored)


def _record(line: str) -> dict[str, Any]:
    record, cause = None, ""
    try:
        record = nesting.loads(line.rstrip())
    except json.JSONDecodeError as error:
        if error.msg in (nesting.TOO_DEEP, nesting.TOO_LONG):
            raise ValueError(f"{error.msg}. Each line should be {_EXAMPLE}.") from None
        if not line.endswith("\n") and line.lstrip().startswith("{"):
            raise ValueError(
                "the last line is cut short. Finish the job that wrote it, or remove the line."
            ) from None
        cause = f" (column {error.colno}: {error.msg})"
    _require_unicode(line)
    if not isinstance(record, dict):
        hint = " If the file is one list, end its name in .json." * line.startswith("[")
        raise ValueError(
            f"not a complete JSON object{cause}. Each line should be {_EXAMPLE}.{hint}"
        )
    return record


def caption(value: Any, name: str) -> str:
    if not isinstance(value, str):
        remedy = 'Write "" for an empty one.' if name == "generation" else "Supply the caption."
        raise ValueError(f"the {name} is {json.dumps(value, default=str)[:40]}, not text. {remedy}")
    _require_unicode(value)  # JSON can spell half of a surrogate pair
    return normalise(value)


def identifier(record: dict[str, Any], name: str) -> str | None:
    value = record.get(name)
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column with gaps
        value = int(value)
    if value is not None and type(value) not in (str, int):
        raise ValueError(
            f"the {name} is {json.dumps(value, default=str)[:40]}. Use text or a whole number."
        )
    text = "" if value is None else str(value)
    _require_unicode(text)
    return text or None


def _require_unicode(text: str) -> None:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("the text is not valid UTF-8. Save the file as UTF-8.") from None
