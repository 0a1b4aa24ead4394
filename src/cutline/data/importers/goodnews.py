"""GoodNews, from its authors' JSON or from Transform and Tell's database dump."""

import html
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from cutline.core.errors import InputError
from cutline.core.progress import progress
from cutline.data.importers import dataset_files, mongodump
from cutline.data.importers.dataset_images import Images, find_images
from cutline.data.importers.mongodump import Database, Document, ShippedVectors, annotations
from cutline.formats import records, values
from cutline.formats.plain import Source
from cutline.formats.records import Article, Item, Note, Place, Reason, Record, Skip, Vectors

_COLLECTIONS = "articles", "splits", "objects"
_MARKUP = re.compile(r"<!--.*?-->|</?[a-zA-Z][^<>]*>", re.DOTALL)
_BRACKETED = re.compile(r"\[[^\]]*\]")

Splits = dict[str, tuple[str | None, Place]]
Articles = Iterable[tuple[Place, str, Document] | Vectors | Note]


def read(source: Source) -> Iterator[Item]:
    file = dataset_files.main_file(source.path, dataset_files.GOODNEWS)
    return (_from_dump if mongodump.is_dump(file) else _from_json)(source, file)


def clean_caption(written: str) -> str:
    """Without markup or [bracketed spans], as Transform and Tell has it."""
    if len(written) > 2 * records.MAX_CAPTION_CHARACTERS:  # slow to search, and skipped anyway
        return written
    return _BRACKETED.sub("", html.unescape(_MARKUP.sub("", written)))


def _from_json(source: Source, file: Path) -> Iterator[Item]:
    listed = file.with_name(dataset_files.GOODNEWS_SPLITS)
    if not listed.is_file():
        raise InputError(f"{file}: {listed.name} is not beside it. Put the dataset's own there.")
    names = (f"{id}.jpg" for _, (id, _) in dataset_files.records(listed, dict, "entry"))
    with find_images(source, names) as images:
        pairs = dataset_files.records(listed, dict, "entry")
        splits = _splits((place, id, split) for place, (id, split) in pairs)
        articles = (
            (place, id, values.checked(place, "the article", record, dict))
            for place, (id, record) in dataset_files.records(file, dict, "article", source.advance)
        )
        yield from _join(articles, splits, images, is_dump=False)


def _from_dump(source: Source, dump: Path) -> Iterator[Item]:
    database = dataset_files.database(dump, dataset_files.GOODNEWS)
    with find_images(source, _image_names(database)) as images:
        # The collections interleave. Reading the small one first spares holding articles back.
        with progress("Finding the splits", None) as advance:
            listed = database.documents("splits", advance=advance, reads_to_end=False)
            splits = _splits(
                (place, values.identifier(place, document, "_id"), document.get("split"))
                for place, _, document in listed
            )
        yield from _join(_dumped_articles(source, database), splits, images, is_dump=True)


def _dumped_articles(source: Source, database: Database) -> Articles:
    """The articles, and among them the vectors of the other collections."""
    vectors = ShippedVectors()
    for place, collection, document in database.documents(*_COLLECTIONS, advance=source.advance):
        if collection == "objects":
            yield from vectors.objects(document)
        elif collection == "splits":
            yield from vectors.faces(values.identifier(place, document, "_id"), document)
        else:
            yield place, values.identifier(place, document, "_id"), document
    yield from vectors.notes()


def _image_names(database: Database) -> Iterator[str]:
    """From whichever collection comes first, since any may be gigabytes into the dump."""
    for place, collection, document in database.documents(*_COLLECTIONS):
        id = document.get("_id")
        if collection == "articles":
            yield from (f"{id}_{index}.jpg" for index in _captions(place, document))
        else:
            yield f"{id}.jpg"


def _splits(entries: Iterable[tuple[Place, str, Any]]) -> Splits:
    splits: Splits = {}
    for place, id, written in entries:
        split = values.parsed(place, f"the split of {id!r}", written, values.split)
        if (first := splits.setdefault(id, (split, place)))[0] != split:
            raise place.error(f"{id!r} has another split on {first[1]}. Keep one of them.")
    return splits


def _join(articles: Articles, splits: Splits, images: Images, *, is_dump: bool) -> Iterator[Item]:
    without_photos = 0
    for entry in articles:
        if not isinstance(entry, tuple):
            yield entry
            continue
        place, article_id, document = entry
        captions = _captions(place, document)
        without_photos += not captions
        article = None
        for index, written in captions.items():
            id = f"{article_id}_{index}"
            split, _ = splits.pop(id, (None, place))
            if split is None:
                yield Skip(place, Reason.NO_SPLIT, id)
                continue
            article = article or _article(place, article_id, document, is_dump)
            written = values.checked(place, f"caption {index}", written, str)
            caption, annotation = values.prose(written if is_dump else clean_caption(written)), None
            if is_dump:
                names = "caption_ner", "caption_parts_of_speech"
                shipped = (values.field(place, document, name, dict).get(index) for name in names)
                (annotation,) = annotations(written, [caption], *shipped)
            record = Record(
                place=place,
                id=id,
                article=article,
                caption=caption,
                annotation=annotation,
                image=b"",
                split=split,
                vectors_name=id if is_dump else None,
            )
            yield images.attach(record, f"{id}.jpg")
    for id, (_, place) in splits.items():
        yield Skip(place, Reason.NO_CAPTION, id, f"{id} has a split, but no article lists it")
    if without_photos:
        yield Note(f"Articles that have no photo, and so give no sample: {without_photos:,}.")


def _captions(place: Place, document: Document) -> dict[str, Any]:
    """By image index, in numerical order. The indices may have gaps."""
    if document.get("images") == []:
        return {}
    captions = values.field(place, document, "images", dict)
    return {index: captions[index] for index in sorted(captions, key=lambda at: (len(at), at))}


def _article(place: Place, id: str, document: Document, is_dump: bool) -> Article:
    headline = values.prose(values.field(place, values.headline(place, document), "main", str))
    body = values.field(place, document, "article", str)
    paragraphs = tuple(filter(None, values.dataset_article(body)))
    article = Article(id=id, headline=headline, paragraphs=paragraphs)
    if not is_dump:
        return article
    context = values.field(place, document, "context", str)
    shipped = document.get("context_ner"), document.get("context_parts_of_speech")
    found = annotations(context, [headline, *paragraphs], *shipped)
    return replace(article, annotations=tuple(found))
