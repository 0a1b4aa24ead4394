"""The generations file: JSON Lines with one caption and its references on each line."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cutline.core.errors import InputError
from cutline.core.files import atomic_path
from cutline.formats.cleaning import normalise
from cutline.formats.records import Entity, Place
from cutline.formats.replies import is_refusal
from cutline.formats.text_files import JSON_ERRORS, NOT_UTF8, Row, json_lines
from cutline.formats.values import printed_list

FORMAT_VERSION = 1
_EXAMPLE = '{"reference": "...", "generation": "..."}'
_OTHER_NAMES = {
    "raw_caption": "reference",  # these three are Tell's
    "web_url": "article_id",
    "image_path": "image",
    "references": "reference",
    "prediction": "generation",
}
"""Other tools' fields, and what they stand for where ours are absent."""
_LMMS_EVAL_REPLY = "filtered_resps"
_WITH_REFERENCE = frozenset({"reference", "references", "raw_caption", _LMMS_EVAL_REPLY})
NUMBERED_REFERENCES = tuple(f"reference_{number}" for number in range(101))
_NUMBERED = frozenset(NUMBERED_REFERENCES)
_STORED_ENTITIES = ("caption_entities", "generated_entities")

ERROR, EMPTY, CUT_OFF, REFUSED = "error", "empty", "cut off", "refused"
"""What can be wrong with a reply. An error has no line."""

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
            references = item.references
            record = {
                "format_version": FORMAT_VERSION,
                "id": item.id,
                "article_id": item.article_id,
                "reference": references[0] if len(references) == 1 else references or None,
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
    records = (json.loads(line) for line in lines if line.strip())
    with suppress(*JSON_ERRORS):
        return all(isinstance(one, dict) and needed <= one.keys() <= known for one in records)
    return False


def read_generations(path: str | Path, *, may_be_empty: bool = False) -> list[Generation]:
    """Every line of the file. Captions come normalised, so taggers see what the metrics see."""
    generations = collect(json_lines(Path(path)), from_record)
    if not (generations or may_be_empty):
        raise InputError.at(path, None, f"the file is empty. Each line should be {_EXAMPLE}.")
    return generations


def collect(rows: Iterable[Row], parse: Callable[[dict[str, Any]], Generation]) -> list[Generation]:
    """Parse each row. A ValueError, or an id that comes twice, is reported with its place."""
    generations = []
    first_places: dict[str, Place] = {}
    for place, row in rows:
        item = place.parse(parse, row)
        if item.id is not None and first_places.setdefault(item.id, place) is not place:
            raise place.error(
                f"duplicate id {item.id!r}, first used on {first_places[item.id]}. Give each "
                f"photo one {place.unit}, with all its references."
            )
        generations.append(item)
    return generations


def lower_cased(record: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in record.items()}


def has_reference(record: dict[str, Any]) -> bool:
    return not _WITH_REFERENCE.isdisjoint(lower_cased(record))


def from_record(given: dict[str, Any], stored_entities: bool = False) -> Generation:
    record = lower_cased(given)
    if _LMMS_EVAL_REPLY in record and "generation" not in record:
        record = _from_lmms_eval(record)
    for theirs, ours in _OTHER_NAMES.items():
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


def _from_lmms_eval(record: dict[str, Any]) -> dict[str, Any]:
    """A record of the log that lmms-eval writes with --log_samples, under our names."""
    reply = record[_LMMS_EVAL_REPLY]
    while isinstance(reply, list) and len(reply) == 1:
        reply = reply[0]
    if isinstance(reply, list):
        raise ValueError(
            f"{_LMMS_EVAL_REPLY} holds {len(reply)} replies. Give the log of a captioning task, "
            "with one reply for each photo."
        )
    return {"id": record.get("doc_id"), "reference": _lmms_eval_target(record), "generation": reply}


def _lmms_eval_target(record: dict[str, Any]) -> Any:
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
    with suppress(ValueError):
        return printed_list(target.strip()) if re.match(r"""\s*\[\s*["']""", target) else target
    raise ValueError("the target is not a whole list of captions. Write the log again.")


def context_of(record: dict[str, Any]) -> str | None:
    """Text, or a list of paragraphs. Anything else is another program's field of that name."""
    value = record.get("context")
    if isinstance(value, list) and all(isinstance(paragraph, str) for paragraph in value):
        value = "\n".join(value)
    return _unicode(value) if isinstance(value, str) else None


def _log_probs(value: Any) -> tuple[TokenLogProb, ...] | None:
    try:
        return tuple((int(start), int(end), float(nats)) for start, end, nats in value)
    except (TypeError, ValueError, OverflowError):  # absent, or another program's field
        return None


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


def caption(value: Any, name: str) -> str:
    if not isinstance(value, str):
        remedy = 'Write "" for an empty one.' if name == "generation" else "Supply the caption."
        raise ValueError(f"the {name} is {json.dumps(value, default=str)[:40]}, not text. {remedy}")
    return normalise(_unicode(value))


def reference(value: Any) -> str:
    if text := caption(value, "reference"):
        return text
    raise ValueError("the reference is empty. Supply the true caption, or remove the sample.")


def identifier(record: dict[str, Any], name: str) -> str | None:
    value = record.get(name)
    if isinstance(value, float) and value.is_integer():  # as pandas writes a column with gaps
        value = int(value)
    if value is not None and type(value) not in (str, int):
        raise ValueError(
            f"the {name} is {json.dumps(value, default=str)[:40]}. Use text or a whole number."
        )
    return None if value in (None, "") else _unicode(str(value))


def _unicode(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:  # JSON can spell half of a surrogate pair
        raise ValueError(NOT_UTF8) from None
    return text
