"""VisualNews: data.json, which names a photo and a text file for each record."""

from collections.abc import Callable, Iterator
from pathlib import Path

from cutline.corpus import records
from cutline.corpus.records import Article, Item, Place, Reason, Record, Skip, UnusableImage
from cutline.importers import values
from cutline.importers.datasets import discovery, fields, json_stream
from cutline.importers.datasets.images import find_images
from cutline.importers.image_folder import ImageFolder
from cutline.importers.source import Source
from cutline.support.progress import Advance, unwatched

MAX_ARTICLE_BYTES = 4 * records.MAX_ARTICLE_CHARACTERS
TEXT_FIELDS = ("image_path", "article_path", "caption")

Locate = Callable[[str], Path | bytes]


def read(source: Source) -> Iterator[Item]:
    file = discovery.main_file(source.path, discovery.VISUALNEWS)
    beside = ImageFolder(file, None)
    with find_images(source, (image for _, _, (image, *_) in _entries(file) if image)) as images:
        for place, id, (image, text_file, caption) in _entries(file, source.advance):
            if not image:
                yield Skip(place, Reason.NO_IMAGE, id)
                continue
            text = _read(text_file, [beside.locate, images.locate])
            if text is None:
                yield Skip(place, Reason.ARTICLE_MISSING, id, text_file)
            elif len(text) > MAX_ARTICLE_BYTES:
                yield Skip(place, Reason.LONG_ARTICLE, id, text_file)
            else:
                article = _article(place, text_file, text)
                record = Record(
                    place=place, id=id, article=article, caption=values.prose(caption), image=b""
                )
                yield images.attach(record, image)


def _entries(file: Path, advance: Advance = unwatched) -> Iterator[tuple[Place, str, list[str]]]:
    for place, value in json_stream.records(file, list, "record", advance):
        entry = fields.checked(place, "the record", value, dict)
        texts = [fields.field(place, entry, name, str).strip() for name in TEXT_FIELDS]
        yield place, fields.identifier(place, entry, "id"), texts


def _read(name: str, places: list[Locate]) -> bytes | None:
    """Articles lie beside data.json, or with the images in the dataset's archive."""
    for locate in places:
        try:
            found = locate(name)
        except UnusableImage:
            continue
        if isinstance(found, bytes):
            return found
        with found.open("rb") as file:
            return file.read(MAX_ARTICLE_BYTES + 1)
    return None


def _article(place: Place, name: str, content: bytes) -> Article:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeError:
        raise place.error(f"the article {name} is not UTF-8. Save it as UTF-8.") from None
    id = name.replace("\\", "/").removeprefix("./").removesuffix(".txt")
    return Article(id=id, paragraphs=tuple(filter(None, values.article(text))))
