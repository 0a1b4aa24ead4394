"""A photo desk's archive: photos that carry their captions, joined to articles by file name."""

from collections.abc import Iterator
from pathlib import Path

from cutline.core.errors import InputError
from cutline.formats import folders, values
from cutline.formats.pages.layout import repeats_caption
from cutline.formats.pages.markup import comparable
from cutline.formats.photo_folder import PhotoFolder, Story
from cutline.formats.plain import Source
from cutline.formats.records import (
    Article,
    Item,
    Place,
    Reason,
    Record,
    Remarks,
    Skip,
    UnusableImage,
)

UNUSED = "Articles that no photo's name points to"
VAGUE_DATE = "Ambiguous or partial dates, kept as written"
TRIMMED = "Articles that had a caption as a paragraph, which was taken out"


def read(source: Source) -> Iterator[Item]:
    if source.articles is None:
        table = folders.table_in(source.path)
        raise InputError(
            f"{source.path}: these photos need their articles, since a caption is never used as "
            f"one. Run `cutline import {source.path} --articles ARTICLES -o CORPUS`, where "
            "ARTICLES is a table, or a folder of stories (.txt, .docx...) named like the photos."
            + (f" If {table} lists photos, captions and articles, name it." if table else "")
        )
    yield from _Desk(source, source.articles).items()


class _Desk:
    def __init__(self, source: Source, articles: Path) -> None:
        self.source = source
        self.folder = PhotoFolder(source.path, articles, source.columns)
        self.describe, self._id, self._skip = self.folder.describe, self.folder.id, self.folder.skip
        self.remarks = Remarks()

    def items(self) -> Iterator[Item]:
        joined: dict[str, tuple[Story, list[Path]]] = {}
        skips = []
        for photo in self.folder.readable:
            if isinstance(story := self.folder.story_of(photo), Skip):
                skips.append(story)
            else:
                joined.setdefault(story.id, (story, []))[1].append(photo)
        for story, photos in joined.values():
            yield from self._story(story, photos)
        # Last, since an import gives up if it meets only skips for long.
        yield from skips
        yield from (self._skip(photo, Reason.IMAGE_KIND) for photo in self.folder.raw)
        yield from (self._skip(file, Reason.COMPANION) for file in self.folder.companions)
        for id in sorted(self.folder.stories.keys() - joined.keys()):
            self.remarks.add([UNUSED], id)
        yield from self.remarks.notes()

    def _story(self, story: Story, photos: list[Path]) -> Iterator[Item]:
        try:
            document = story.read()
        except InputError as error:
            yield from (self._skip(p, Reason.ARTICLE_UNREADABLE, str(error)) for p in photos)
            return
        described = []
        for photo in photos:
            try:
                image = self.source.images.locate(str(photo.absolute()))
            except UnusableImage as problem:
                yield self._skip(photo, problem.reason, problem.detail)
                continue
            fields = self.describe(photo)
            if fields.caption:
                self.remarks.add(fields.remarks, self._id(photo))
                described.append((photo, image, fields))
            elif faults := self.describe.faults:
                yield self._skip(photo, Reason.METADATA_UNREADABLE, "; ".join(faults))
            else:
                yield self._skip(photo, Reason.NO_METADATA)
        captions = {comparable(fields.caption) for *_, fields in described}
        paragraphs = tuple(p for p in document.paragraphs if not repeats_caption(p, captions))
        is_caption = repeats_caption(" ".join(document.paragraphs), captions)
        if is_caption or (document.paragraphs and not paragraphs):
            yield from (self._skip(p, Reason.ARTICLE_IS_CAPTION, story.id) for p, *_ in described)
            return
        self.remarks.add(document.left_out, story.id)
        if paragraphs != document.paragraphs:
            self.remarks.add([TRIMMED], story.id)
        headlines = [document.headline, *(fields.headline for *_, fields in described)]
        headline = next((h for h in headlines if h and not repeats_caption(h, captions)), "")
        article = Article(id=story.id, headline=headline, paragraphs=paragraphs)
        for photo, image, fields in described:
            date = fields.date or document.date
            if date and not values.is_day(date):
                self.remarks.add([VAGUE_DATE], self._id(photo))
            yield Record(
                place=Place(photo),
                id=self._id(photo),
                article=article,
                caption=fields.caption,
                image=image,
                orientation=self.describe.orientation(photo),
                split=story.split,
                date=date,
                credit=fields.credit or None,
            )
