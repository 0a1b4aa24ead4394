"""A photo desk's archive: photos that carry their captions, joined to articles by file name."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from cutline.corpus.records import Article, Item, Place, Reason, Record, Skip, UnusableImage
from cutline.importers import values
from cutline.importers.archives import folders
from cutline.importers.archives.documents import read_document
from cutline.importers.archives.joins import Stories, Story, plain_name
from cutline.importers.archives.layout import comparable, repeats_caption
from cutline.importers.archives.metadata import Describer
from cutline.importers.archives.remarks import Remarks
from cutline.importers.source import Source
from cutline.support.errors import InputError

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
        self.describe = Describer()
        self.remarks = Remarks()
        files = list(folders.walk(source.path))
        self.forks = list(filter(folders.is_resource_fork, files))
        self.photos = list(filter(folders.is_photo, files))
        if not self.photos:
            raise InputError(f"{source.path}: there are no photos in it. Name the photos' folder.")
        sidecars = {f.resolve() for p in self.photos for f in self.describe.sidecars(p, ".txt")}
        self.stories = Stories(articles, source.columns, sidecars)

    def items(self) -> Iterator[Item]:
        readable = [p for p in self.photos if p.suffix.lower() in folders.READABLE_PHOTOS]
        heic = {photo for photo in readable if photo.suffix.lower() in folders.HEIC}
        names = {plain_name(self._id(photo)) for photo in readable if photo not in heic}
        twins = {photo for photo in heic if plain_name(self._id(photo)) in names}
        readable = [photo for photo in readable if photo not in twins]
        names = {plain_name(self._id(photo)) for photo in readable}
        namesakes = Counter(name.rpartition("/")[2] for name in names)
        joined: dict[str, tuple[Story, list[Path]]] = {}
        skips = []
        for photo in readable:
            stories, by_bare_name = self.stories.matching(self._id(photo))
            if not stories:
                skips.append(self._skip(photo, Reason.ARTICLE_UNMATCHED))
            elif len(stories) > 1:
                both = f"{stories[0].id} and {stories[1].id}"
                skips.append(self._skip(photo, Reason.ARTICLE_AMBIGUOUS, f"it fits {both}"))
            elif by_bare_name and namesakes[plain_name(self._id(photo)).rpartition("/")[2]] > 1:
                detail = "a photo in another folder has the same name"
                skips.append(self._skip(photo, Reason.ARTICLE_AMBIGUOUS, detail))
            else:
                joined.setdefault(stories[0].id, (stories[0], []))[1].append(photo)
        for story, photos in joined.values():
            yield from self._story(story, photos)
        # Last, since an import gives up if it meets only skips for long.
        yield from skips
        for photo in self.photos:
            if photo.suffix.lower() in folders.OTHER_PHOTOS or photo in twins:
                has_twin = plain_name(self._id(photo)) in names
                yield self._skip(photo, Reason.COMPANION if has_twin else Reason.IMAGE_KIND)
        yield from (self._skip(fork, Reason.COMPANION) for fork in self.forks)
        for id in sorted(self.stories.ids - joined.keys()):
            self.remarks.add([UNUSED], id)
        yield from self.remarks.notes()

    def _story(self, story: Story, photos: list[Path]) -> Iterator[Item]:
        try:
            content = story.content
            document = read_document(content) if isinstance(content, Path) else content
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

    def _id(self, file: Path) -> str:
        return folders.name_within(file, self.source.path)

    def _skip(self, file: Path, reason: Reason, detail: str = "") -> Skip:
        return Skip(Place(file), reason, self._id(file), detail)
