"""A photo desk's archive: photos that carry their captions, joined to articles by file name."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cutline.core.errors import InputError
from cutline.formats import folders, records, values
from cutline.formats.metadata.description import Describer
from cutline.formats.pages.layout import repeats_caption
from cutline.formats.pages.markup import comparable
from cutline.formats.photo_folder import PhotoFolder, Story
from cutline.formats.plain import Source
from cutline.formats.records import Article, Item, Place, Reason, Record, Skip, UnusableImage

PHOTOS_TRIED = 20
UNUSED = "Articles that no photo's name points to"
VAGUE_DATE = "Ambiguous or partial dates, kept as written"
TRIMMED = "Articles that had a caption as a paragraph, which was taken out"


def recognises(path: Path) -> bool:
    if not path.is_dir():
        return False
    photos = filter(folders.is_photo, folders.walk(path))
    if not folders.table_in(path):
        return any(photos)
    # Photos without captions of their own belong to the table, which is the source to name.
    describe = Describer()
    return any(describe(photo).caption for photo in islice(photos, PHOTOS_TRIED))


def read(source: Source) -> Iterator[Item]:
    if source.articles is None:
        table = folders.table_in(source.path)
        raise InputError(
            f"{source.path}: these photos need their articles, since a caption is never used as "
            f"one. Run `cutline import {source.path} --articles ARTICLES -o CORPUS`, where "
            "ARTICLES is a table, or a folder of stories (.txt, .docx...) named like the photos."
            + (f" If {table} lists photos, captions and articles, name it." if table else "")
        )
    folder, remarks = PhotoFolder(source.path, source.articles, source.columns), records.Remarks()
    joined: dict[str, tuple[Story, list[Path]]] = {}
    skips = []
    for photo in folder.readable:
        if isinstance(story := folder.story_of(photo), Skip):
            skips.append(story)
        else:
            joined.setdefault(story.id, (story, []))[1].append(photo)
    for story, photos in joined.values():
        yield from _records(source, folder, story, photos, remarks)
    # Last, since an import gives up if it meets only skips for long.
    yield from skips
    yield from (folder.skip(photo, Reason.IMAGE_KIND) for photo in folder.raw)
    yield from (folder.skip(file, Reason.COMPANION) for file in folder.companions)
    for id in sorted(folder.stories.keys() - joined.keys()):
        remarks.add([UNUSED], id)
    yield from remarks.notes()


def _records(
    source: Source, folder: PhotoFolder, story: Story, photos: list[Path], remarks: records.Remarks
) -> Iterator[Item]:
    try:
        document = story.read()
    except InputError as error:
        yield from (folder.skip(p, Reason.ARTICLE_UNREADABLE, str(error)) for p in photos)
        return
    described = []
    for photo in photos:
        try:
            image = source.images.locate(str(photo.absolute()))
        except UnusableImage as problem:
            yield folder.skip(photo, problem.reason, problem.detail)
            continue
        fields = folder.describe(photo)
        if fields.caption:
            remarks.add(fields.remarks, folder.id(photo))
            described.append((photo, image, fields))
        elif faults := folder.describe.faults:
            yield folder.skip(photo, Reason.METADATA_UNREADABLE, "; ".join(faults))
        else:
            yield folder.skip(photo, Reason.NO_METADATA)
    captions = {comparable(fields.caption) for *_, fields in described}
    paragraphs = tuple(p for p in document.paragraphs if not repeats_caption(p, captions))
    is_caption = repeats_caption(" ".join(document.paragraphs), captions)
    if is_caption or (document.paragraphs and not paragraphs):
        yield from (folder.skip(p, Reason.ARTICLE_IS_CAPTION, story.id) for p, *_ in described)
        return
    remarks.add(document.left_out, story.id)
    if paragraphs != document.paragraphs:
        remarks.add([TRIMMED], story.id)
    headlines = [document.headline, *(fields.headline for *_, fields in described)]
    headline = next((h for h in headlines if h and not repeats_caption(h, captions)), "")
    article = Article(id=story.id, headline=headline, paragraphs=paragraphs)
    for photo, image, fields in described:
        date = fields.date or document.date
        if date and not values.is_day(date):
            remarks.add([VAGUE_DATE], folder.id(photo))
        yield Record(
            place=Place(photo),
            id=folder.id(photo),
            article=article,
            caption=fields.caption,
            image=image,
            orientation=folder.describe.orientation(photo),
            split=story.split,
            date=date,
            credit=fields.credit or None,
        )
