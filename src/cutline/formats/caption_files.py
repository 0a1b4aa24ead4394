"""Captions to score, from whichever kind of file holds them, joined to their references.

A file's suffix tells its kind: JSON records, a table, or lines of text.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from cutline.core.errors import InputError
from cutline.core.progress import notice
from cutline.formats import generations
from cutline.formats.caption_sources import (
    JSON_SUFFIXES,
    LINE_SUFFIXES,
    TABLE_SUFFIXES,
    InMemory,
    Source,
    read_records,
)
from cutline.formats.generations import Generation, collect, from_record, has_reference
from cutline.formats.records import Place
from cutline.formats.tables import Columns, delimited
from cutline.formats.text_files import Row, json_lines, read_text

BINARY_TABLE_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
REFERENCE_COLUMNS = ("reference", "raw_caption", *generations.NUMBERED_REFERENCES)
IMAGE_IDS = ("image_id", "cocoid")
OTHER_IDS = ("img_id", "imgid", "id")
"""These may only number the records, while results go by the number in a file's name."""
FILE_NAMES = ("filename", "file_name", "image", "image_path")
RESULT_FIELDS = ("caption", "captions", "generation", "prediction")
REFERENCE_FIELDS = ("caption", "captions", "sentences", "reference", "references")
_is_printed_list = re.compile(r"""\s*\[\s*["'].*["']\s*\]\s*""", re.DOTALL).fullmatch

T = TypeVar("T")


def holds_references(file: Source) -> bool:
    if isinstance(file, InMemory):
        return file.suffix == ".json" and all(
            has_reference(row) for _, row in read_records(file)[0][:1]
        )
    if file.suffix.lower() in LINE_SUFFIXES:
        return has_reference(next((row for _, row in json_lines(file)), {}))
    return file.suffix.lower() in TABLE_SUFFIXES


def read_captions(
    file: Source, references: Sequence[Source] = (), *, stored_entities: bool = False
) -> list[Generation]:
    """`references` serve only a file without its own: results by id, or lines of text."""
    suffix = _suffix(file)
    is_apart = bool(references) and not holds_references(file)
    if stored_entities and (is_apart or suffix in TABLE_SUFFIXES):
        raise InputError(f"{file}: this kind of file holds no entities. Drop --stored-entities.")
    if is_apart:
        items = (_joined_by_id if suffix in JSON_SUFFIXES else _joined_by_line)(file, references)
    elif isinstance(file, Path) and suffix in TABLE_SUFFIXES:
        items = _table(file, needs_references=True)
    elif suffix != ".txt" or _opens_as_json(file):
        items = collect(_records(file), lambda row: _with_references(row, stored_entities))
    elif isinstance(file, InMemory):
        raise InputError(f"{file}: a list needs its true captions. Add references=[...].")
    else:
        raise InputError(f"{file}: a text file needs its true captions. Add --references FILE.")
    return _not_empty(file, items)


def read_results(file: Source) -> list[Generation]:
    """The same kinds of file, with or without references. A corpus has those."""
    suffix = _suffix(file)
    if isinstance(file, Path) and suffix in TABLE_SUFFIXES:
        items = _table(file, needs_references=False)
    elif suffix in JSON_SUFFIXES or _opens_as_json(file):
        items = collect(_records(file), _result)
    else:
        items = [Generation(None, None, (), line) for line in _captions_of(file)]
    return _not_empty(file, items)


def _suffix(file: Source) -> str:
    if (suffix := file.suffix.lower()) in BINARY_TABLE_SUFFIXES:
        raise InputError(f"{file}: {suffix} files are not scored. Save the table as CSV in UTF-8.")
    return suffix


def _opens_as_json(file: Source) -> bool:
    return isinstance(file, Path) and read_text(file).lstrip().startswith("{")


def _not_empty(file: Source, items: list[Generation]) -> list[Generation]:
    if not items:
        raise InputError(f"{file}: the file holds no captions. Check the job that wrote it.")
    return items


# JSON records and tables


def _records(file: Source) -> Iterable[Row]:
    if isinstance(file, InMemory) or file.suffix.lower() == ".json":
        return read_records(file)[0]
    return json_lines(file)


def _with_references(record: dict[str, Any], stored_entities: bool) -> Generation:
    if not (record.keys().isdisjoint(("image_id", "id")) or has_reference(record)):
        raise ValueError(
            "results by id need their true captions, and have no 'reference' field. Add "
            "--references FILE.json, or give the file and its corpus to `cutline analyse`."
        )
    return from_record(record, stored_entities)


def _result(given: dict[str, Any]) -> Generation:
    if has_reference(given):
        return from_record(given)
    record = generations.lower_cased(given)
    if "generation" in record or "prediction" in record:
        record.pop("caption", None)  # which is then the true one
    return _result_by_id(record)


def _result_by_id(record: dict[str, Any]) -> Generation:
    if has_reference(record):
        raise ValueError("this file holds its own references. Leave out --references.")
    id, texts = _id(record), _captions(record, RESULT_FIELDS)
    if len(texts) != 1:
        raise ValueError(
            f"image {id!r} has {len(texts)} captions. Give one for each image, with the true "
            "captions kept apart."
        )
    caption = generations.caption(texts[0], "generation")
    return Generation(id, None, (), caption, context=generations.context_of(record))


def _id(record: dict[str, Any]) -> str:
    for name in (*IMAGE_IDS, *OTHER_IDS, *FILE_NAMES):
        if name in record:
            if id := generations.identifier(record, name):
                return id
            break  # the next field counts something else
    raise ValueError(
        'the image\'s id is missing. Each record is {"image_id": 7, "caption": "..."}.'
    )


def _captions(record: dict[str, Any], names: Sequence[str]) -> list[Any]:
    given = [name for name in names if name in record]
    if len(given) != 1:
        problem = f"it has both {' and '.join(given)}" if given else "the caption is missing"
        raise ValueError(f'{problem}. Each record is {{"image_id": 7, "caption": "..."}}.')
    listed = value if isinstance(value := record[given[0]], list) else [value]
    # Karpathy's sentences and pycocoevalcap's inputs wrap each caption in an object.
    return [c.get("raw", c.get("caption", c)) if isinstance(c, dict) else c for c in listed]


def _table(file: Path, *, needs_references: bool) -> list[Generation]:
    names: tuple[str, ...] = ("generation", "id", "article_id", "web_url", "image", "image_path")
    keys: tuple[str, ...] = ("reference", "raw_caption", "reference_1")
    captions: tuple[str, ...] = ("generation",)
    if not needs_references:
        names += ("image_id", "context", "prediction", "caption")
        keys = ("id", "image_id", "image", "image_path", *keys)
        captions += ("prediction", "caption")
    columns = Columns((*names, *REFERENCE_COLUMNS), (keys, captions))

    def parse(row: dict[str, str]) -> Generation:
        if row.keys().isdisjoint(captions):
            raise ValueError("the row is cut short. Fill in its other cells, or remove it.")
        record: dict[str, Any] = {name: row[name].strip() for name in names if name in row}
        for name in {"id", "image_id", "article_id"} & record.keys():
            record[name] = re.sub(r"^(\d+)\.0$", r"\1", record[name])  # as pandas writes 7
        texts = [row[name] for name in REFERENCE_COLUMNS if name in row and row[name].strip()]
        if any(map(_is_printed_list, texts)):
            raise ValueError(
                "the reference is a list in one cell. Put its captions in the columns reference, "
                "reference_2 and so on, or save the table as JSON Lines."
            )
        record["context"] = record.get("context") or None
        if texts or needs_references:
            return from_record(record | {"reference": texts})
        return _result(record)

    return collect(delimited(file, columns), parse)


# Results and references in separate JSON files, joined by each image's id or name


def _base(path: str) -> str:
    return path.replace("\\", "/").rpartition("/")[2]


def _stem(path: str) -> str:
    return _base(path).rsplit(".", 1)[0]


def _number(path: str) -> str:
    digits = re.split(r"\D", _stem(path))[-1]
    return digits.lstrip("0") or digits[:1]


NAMINGS: dict[str, Callable[[str], str]] = {
    "path": str,
    "file name": _base,
    "file name without its suffix": _stem,
    "the number in the file name": _number,
}


@dataclass(slots=True)
class _Image:
    captions: list[tuple[Place, Any]] = field(default_factory=list)
    """Checked only if the image has a result."""
    file: str | None = None
    article: str | None = None
    split: str | None = None
    has_image_id: bool = False

    def describe(self, record: dict[str, Any]) -> None:
        self.article = generations.identifier(record, "article_id") or self.article
        self.file = next((v for n in FILE_NAMES if isinstance(v := record.get(n), str)), self.file)
        self.split = split if isinstance(split := record.get("split"), str) else self.split

    def references(self) -> tuple[str, ...]:
        return tuple(place.parse(generations.reference, text) for place, text in self.captions)


def _joined_by_id(file: Source, references: Sequence[Source]) -> list[Generation]:
    images: defaultdict[str, _Image] = defaultdict(_Image)
    for source in references:
        if source.suffix.lower() in (".txt", *TABLE_SUFFIXES):
            kind = "is JSON" if isinstance(file, Path) else "is by id"
            raise InputError(
                f"{source}: {file} {kind}, so its references must be too. Write them as "
                '[{"image_id": 7, "caption": "..."}].'
            )
        _add_references(source, images)
    rows = read_records(file)[0]
    results = collect(rows, _result_by_id)
    keys = _image_keys([place for place, _ in rows], [str(one.id) for one in results], images)
    found = [images[key] for key in keys]
    splits = Counter(image.split for image in found)
    if len(splits.keys() - {None}) > 1:
        shares = ", ".join(f"{count:,} in {split!r}" for split, count in splits.most_common())
        notice(f"{file}: its images span splits ({shares}). Check that its ids are the dataset's.")
    if len(found) < (annotated := sum(image.split in splits for image in images.values())):
        notice(f"{file}: only {len(found):,} of the {annotated:,} annotated images have a result.")
    return [
        Generation(key, image.article, image.references(), result.generation)
        for key, image, result in zip(keys, found, results, strict=True)
    ]


def _add_references(source: Source, images: defaultdict[str, _Image]) -> None:
    rows, described = read_records(source)
    if not rows:
        raise InputError(f"{source}: the file holds no captions. Give a split that has them.")
    try:
        for place, record in rows:
            image = images[_id(record)]
            image.captions += [(place, text) for text in _captions(record, REFERENCE_FIELDS)]
            image.has_image_id = not record.keys().isdisjoint(IMAGE_IDS)
            image.describe(record)
        for place, record in described:  # noqa: B007
            if (id := generations.identifier(record, "id")) and id in images:
                images[id].describe(record)
    except ValueError as error:
        raise place.error(str(error)) from None


def _image_keys(places: list[Place], ids: list[str], images: dict[str, _Image]) -> list[str]:
    """Each result's key among the images. One way of naming must serve for all of them."""
    known = {key: image for key, image in images.items() if image.captions}
    readings = {"id": [id if id in known else "" for id in ids]}
    if not all(id in known and known[id].has_image_id for id in ids):
        for naming, name_of in NAMINGS.items():
            keys: dict[str, str] = {}
            for key, image in known.items():
                name = name_of(image.file or key)
                keys[name] = "" if name in keys else key  # a name that two share tells neither
            readings[naming] = [keys.get(_base(id) if name_of is _base else id, "") for id in ids]
    whole = {way: keys for way, keys in readings.items() if len(set(keys) - {""}) == len(ids)}
    if not whole:
        best = min(readings.values(), key=lambda keys: keys.count(""))
        at = best.index("") if "" in best else 0
        raise places[at].error(
            f"image {ids[at]!r} has no reference of its own. Give --references the same split, "
            f"with the same ids: theirs are like {next(iter(images))!r}."
        )
    way, chosen = next(iter(whole.items()))
    if other := next((name for name, keys in whole.items() if keys != chosen), None):
        raise InputError(
            f"{places[0].file}: its ids fit the references by {way} and also by {other}, which "
            "give other images. Put each image's file name in image_id."
        )
    if way != "id":
        notice(f"{places[0].file}: its ids are matched to the references by {way}.")
    return chosen


# Lines of text


def _joined_by_line(file: Source, references: Sequence[Source]) -> list[Generation]:
    """Line n of every file is sample n, so a blank line counts unless it trails them all."""
    for source in references:
        if source.suffix.lower() in JSON_SUFFIXES + TABLE_SUFFIXES:
            raise InputError(
                f"{source}: {file} is read as lines of text, so its references must be too. "
                "If it holds COCO results, end its name in .json."
            )
    columns = [_items(source, is_trimmed=True) for source in references]
    if not (count := len(columns[0])):
        raise InputError(f"{references[0]}: the file is empty. Put one caption on each line.")
    lines = _captions_of(file)
    while isinstance(file, Path) and len(lines) > count and not lines[-1]:
        lines.pop()
    for source, column in zip((*references, file), (*columns, lines), strict=True):
        if len(column) == count:
            continue
        if isinstance(source, InMemory):
            raise InputError(
                f"{source} has {len(column):,} items and {references[0]} has {count:,}. Give one "
                "for each photo, in the same order. A photo's several references go in one list."
            )
        raise InputError(
            f"{source} has {len(column):,} lines and {references[0]} has {count:,}. Put one "
            "caption on each line, in the same order, with a blank line for an empty one."
        )
    groups = [
        _parsed(source, column, _references)
        for source, column in zip(references, columns, strict=True)
    ]
    return [
        Generation(str(number), None, tuple(chain(*texts)), line)
        for number, (line, *texts) in enumerate(zip(lines, *groups, strict=True), 1)
    ]


def _references(item: Any) -> list[str]:
    return list(map(generations.reference, item if isinstance(item, list) and item else [item]))


def _captions_of(source: Source) -> list[str]:
    return _parsed(source, _items(source), lambda item: generations.caption(item, "generation"))


def _parsed(source: Source, items: list[Any], parse: Callable[[Any], T]) -> list[T]:
    file, unit = Path(str(source)), "item" if isinstance(source, InMemory) else "line"
    return [Place(file, number, unit).parse(parse, item) for number, item in enumerate(items, 1)]


def _items(source: Source, *, is_trimmed: bool = False) -> list[Any]:
    if isinstance(source, InMemory):
        return list(source.content)
    text = read_text(source).rstrip() if is_trimmed else read_text(source)
    # A carriage return ends a line only in a file that has no line feeds between its lines.
    if "\n" not in text.rstrip():
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.removesuffix("\n").split("\n") if text else []
    if broken := [number for number, line in enumerate(lines, 1) if "\r" in line.strip()]:
        notice(
            f"{source}: a carriage return inside a line is read as a space, on {len(broken):,} of "
            f"its lines (first on line {broken[0]})."
        )
    if len(lines) > 1 and all(re.match(r"\S+\t+\S", line) for line in lines):
        raise InputError(
            f"{source}: every line starts with a word and a tab, and such an id would be scored. "
            "Leave only the captions, or use a table with the columns reference and generation."
        )
    return lines
