"""Results and references in separate JSON files, which are joined by each image's id or name."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from cutline.scoring import generations as ours
from cutline.scoring.generations import Generation, collect
from cutline.scoring.json_records import Row, read_records
from cutline.scoring.sources import Source
from cutline.support.errors import InputError
from cutline.support.progress import notice

IMAGE_IDS = ("image_id", "cocoid")
OTHER_IDS = ("img_id", "imgid", "id")
"""These may only number the records, while results go by the number in a file's name."""
FILE_NAMES = ("filename", "file_name", "image", "image_path")
RESULT_FIELDS = ("caption", "captions", "generation", "prediction")
REFERENCE_FIELDS = ("caption", "captions", "sentences", "reference", "references")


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
    captions: list[Row] = field(default_factory=list)
    """Checked only if the image has a result."""
    file: str | None = None
    article: str | None = None
    split: str | None = None
    has_image_id: bool = False


def read_keyed(file: Source, references: Sequence[Source]) -> list[Generation]:
    images: defaultdict[str, _Image] = defaultdict(_Image)
    for source in references:
        _add_references(source, images)
    rows = read_records(file)[0]
    results = collect(rows, _result)
    keys = _join(
        [(place, str(one.id)) for (place, _), one in zip(rows, results, strict=True)], images
    )
    found = [images[key] for key in keys]
    splits = Counter(image.split for image in found)
    if len(splits.keys() - {None}) > 1:
        shares = ", ".join(f"{count:,} in {split!r}" for split, count in splits.most_common())
        notice(f"{file}: its images span splits ({shares}). Check that its ids are the dataset's.")
    if len(found) < (annotated := sum(image.split in splits for image in images.values())):
        notice(f"{file}: only {len(found):,} of the {annotated:,} annotated images have a result.")
    return [
        Generation(key, image.article, tuple(_references(image)), result.generation)
        for key, image, result in zip(keys, found, results, strict=True)
    ]


def _result(record: dict[str, Any]) -> Generation:
    if ours.has_reference(record):
        raise ValueError("this file holds its own references. Leave out --references.")
    return result_by_id(record)


def result_by_id(record: dict[str, Any]) -> Generation:
    id, texts = _id(record), _captions(record, RESULT_FIELDS)
    if len(texts) != 1:
        raise ValueError(
            f"image {id!r} has {len(texts)} captions. Give one for each image, with the true "
            "captions kept apart."
        )
    caption = ours.caption(_text(texts[0]), "generation")
    return Generation(id, None, (), caption, context=ours.context_of(record))


def _add_references(source: Source, images: defaultdict[str, _Image]) -> None:
    rows, described = read_records(source)
    if not rows:
        raise InputError(f"{source}: the file holds no captions. Give a split that has them.")
    try:
        for place, record in rows:
            image = images[_id(record)]
            image.captions += [(place, text) for text in _captions(record, REFERENCE_FIELDS)]
            image.has_image_id = not record.keys().isdisjoint(IMAGE_IDS)
            _describe(image, record)
        for place, record in described:  # noqa: B007
            if (id := ours.identifier(record, "id")) and id in images:
                _describe(images[id], record)
    except ValueError as error:
        raise place.error(str(error)) from None


def _describe(image: _Image, record: dict[str, Any]) -> None:
    image.article = ours.identifier(record, "article_id") or image.article
    image.file = next((v for n in FILE_NAMES if isinstance(v := record.get(n), str)), image.file)
    image.split = split if isinstance(split := record.get("split"), str) else image.split


def _id(record: dict[str, Any]) -> str:
    for name in (*IMAGE_IDS, *OTHER_IDS, *FILE_NAMES):
        if name in record:
            if id := ours.identifier(record, name):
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
    return value if isinstance(value := record[given[0]], list) else [value]


def _text(value: Any) -> Any:
    """Karpathy's sentences and pycocoevalcap's inputs wrap each caption in an object."""
    return value.get("raw", value.get("caption", value)) if isinstance(value, dict) else value


def _references(image: _Image) -> Iterator[str]:
    for place, value in image.captions:
        try:
            yield ours.reference(_text(value))
        except ValueError as error:
            raise place.error(str(error)) from None


def _join(results: Sequence[Row], images: dict[str, _Image]) -> list[str]:
    """Each result's key among the images. One way of naming must serve for all of them."""
    ids = [id for _, id in results]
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
        place, id = results[best.index("") if "" in best else 0]
        raise place.error(
            f"image {id!r} has no reference of its own. Give --references the same split, with "
            f"the same ids: theirs are like {next(iter(images))!r}."
        )
    way, chosen = next(iter(whole.items()))
    if other := next((name for name, keys in whole.items() if keys != chosen), None):
        raise InputError(
            f"{results[0][0].file}: its ids fit the references by {way} and also by {other}, which "
            "give other images. Put each image's file name in image_id."
        )
    if way != "id":
        notice(f"{results[0][0].file}: its ids are matched to the references by {way}.")
    return chosen
