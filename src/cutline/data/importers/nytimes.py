"""NYTimes800k, from Transform and Tell's database dump."""

from collections.abc import Iterator
from datetime import date
from typing import Any

from cutline.data.importers import dataset_files
from cutline.data.importers.dataset_images import Images, find_images
from cutline.data.importers.mongodump import Database, Document, ShippedVectors, annotations
from cutline.formats import values
from cutline.formats.plain import Source
from cutline.formats.records import Annotation, Article, Item, Note, Place, Reason, Record, Skip


def read(source: Source) -> Iterator[Item]:
    dump = dataset_files.main_file(source.path, dataset_files.NYTIMES)
    database = dataset_files.database(dump, dataset_files.NYTIMES)
    without_photos, vectors = 0, ShippedVectors()
    with find_images(source, _image_names(database)) as images:
        documents = database.documents("articles", "objects", advance=source.advance)
        for place, collection, document in documents:
            if collection == "objects":
                yield from vectors.objects(document)
                continue
            without_photos += not document.get("image_positions")
            yield from _photos(place, document, images, vectors)
    yield from vectors.notes()
    if without_photos:
        yield Note(f"Articles that have no photo, and so give no sample: {without_photos:,}.")


def _image_names(database: Database) -> Iterator[str]:
    """From whichever collection comes first, since either may be many gigabytes."""
    for place, collection, document in database.documents("articles", "objects"):
        if collection == "objects":
            yield f"{document.get('_id')}.jpg"
        elif document.get("split"):
            sections = _sections(place, document)
            for index in _photo_indices(place, document, sections):
                if name := sections[index].get("hash"):
                    yield f"{name}.jpg"


def _photos(
    place: Place, document: Document, images: Images, vectors: ShippedVectors
) -> Iterator[Item]:
    id = values.identifier(place, document, "_id")
    split = values.parsed(place, "`split`", document.get("split"), values.split)
    if not split or not document.get("image_positions"):
        for index in values.field(place, document, "image_positions", list):
            yield Skip(place, Reason.NO_SPLIT, f"{id}_{index}")
        return
    sections = _sections(place, document)
    article, figure_at = _article(place, id, values.headline(place, document), sections)
    published = document.get("pub_date")
    for index in _photo_indices(place, document, sections):
        section, (figure, position) = sections[index], figure_at[index]
        if not section.get("hash"):
            yield Skip(place, Reason.NO_IMAGE, f"{id}_{index}")
            continue
        caption, annotation = _annotated(place, section, "text")
        record = Record(
            place=place,
            id=f"{id}_{index}",
            article=article,
            caption=caption,
            annotation=annotation,
            image=b"",
            split=split,
            image_position=position,
            figure=figure,
            date=published.isoformat()[:10] if isinstance(published, date) else None,
            vectors_name=str(section["hash"]),
        )
        yield from vectors.faces(str(section["hash"]), section)
        yield images.attach(record, f"{section['hash']}.jpg")


def _article(
    place: Place, id: str, headline: Document, sections: list[Document]
) -> tuple[Article, dict[int, tuple[int, int]]]:
    """With each figure's number and position, by its section's index.

    A figure without a photo counts too, since it takes a step in the context's selection.
    """
    texts = [_annotated(place, headline, "main")]
    figure_at: dict[int, tuple[int, int]] = {}
    for index, section in enumerate(sections):
        if section.get("type") != "paragraph":
            figure_at[index] = len(figure_at), len(texts) - 1
        elif (paragraph := _annotated(place, section, "text"))[0]:
            texts.append(paragraph)
    article = Article(
        id=id,
        headline=texts[0][0],
        paragraphs=tuple(text for text, _ in texts[1:]),
        figures=tuple(position for _, position in figure_at.values()),
        annotations=tuple(annotation for _, annotation in texts),
    )
    return article, figure_at


def _annotated(place: Place, section: Document, name: str) -> tuple[str, Annotation]:
    written = values.field(place, section, name, str)
    text = values.prose(written)
    shipped = section.get("named_entities"), section.get("parts_of_speech")
    return text, annotations(written, [text], *shipped)[0]


def _sections(place: Place, document: Document) -> list[Document]:
    listed = values.field(place, document, "parsed_section", list)
    return [values.checked(place, "a section", section, dict) for section in listed]


def _photo_indices(place: Place, document: Document, sections: list[Document]) -> list[Any]:
    indices = values.field(place, document, "image_positions", list)
    for index in indices:
        is_section = isinstance(index, int) and 0 <= index < len(sections)
        if not is_section or sections[index].get("type") == "paragraph":
            raise place.error(
                f"`image_positions` has {index!r}, where `parsed_section` has no caption. "
                + values.REMEDY
            )
    return indices
