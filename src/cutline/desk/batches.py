"""Photos with their facts and stories: one photo, a desk's folder, a table or a corpus."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

from cutline.conditions.reader import Subset
from cutline.core.arguments import AnyPath, as_path
from cutline.core.errors import InputError
from cutline.core.progress import notice
from cutline.data import storage
from cutline.data.corpus import Corpus
from cutline.data.importers.registry import recognised
from cutline.data.importing import open_source
from cutline.data.screening import Tally, screen
from cutline.desk.inputs import description_as_notes, read_photo
from cutline.desk.notes.reading import is_finished
from cutline.formats import folders, plain
from cutline.formats.embargoes import passages, terms_in
from cutline.formats.images import ImageFolder
from cutline.formats.metadata.description import DAMAGED, Describer
from cutline.formats.metadata.fields import FACTS, Fields
from cutline.formats.pages.layout import Reading, repeats_caption
from cutline.formats.pages.markup import comparable
from cutline.formats.photo_folder import PhotoFolder, Story
from cutline.formats.plain import Source
from cutline.formats.records import (
    MAX_ARTICLE_CHARACTERS,
    Note,
    Reason,
    Record,
    Remarks,
    Sample,
    Skip,
    UnusableImage,
)

# What a batch of photos is, and a desk's folder as one. It needs none of a corpus's libraries.

NO_STORY = "Photos with no story, for which only their own facts are used"
_NOTHING = Reading("", ())


@dataclass(frozen=True)
class Given:
    sample: Sample
    """Its `caption` is the one that it has, and in a folder its description."""
    load: Callable[[], Image.Image]
    """Raises InputError for a photo that cannot be read."""
    file: Path | None = None
    original: str = ""
    """In a folder, its photographer's description as it was typed."""
    is_approved: bool = False
    """Its caption was written back, and that description is in its notes."""


class Batch:
    """Each photo is read when it is asked for."""

    ids: Sequence[str]
    folder: Path | None = None
    """Where the photos' files are."""
    uncaptioned: Sequence[str] = ()
    """Known without opening any photo, so empty for a folder."""

    def __getitem__(self, id: str) -> Given:
        raise NotImplementedError

    def __iter__(self) -> Iterator[Given]:
        return map(self.__getitem__, self.ids)

    def report(self) -> None:
        """Say what was left out or missing, of the photos read so far."""


class FolderBatch(Batch):
    def __init__(self, path: Path, articles: Path | None) -> None:
        self.photos = PhotoFolder(path, articles, {})
        self.folder = self.photos.path
        files = [*self.photos.readable, *self.photos.raw]
        self.files = dict(sorted((self.photos.id(file), file) for file in files))
        self.ids = list(self.files)
        self._remarked: dict[str, list[str]] = {}
        self.read_story = lru_cache(64)(self._read_story)

    def __getitem__(self, id: str) -> Given:
        file, remarks = self.files[id], self._remarked.setdefault(id, [])
        remarks.clear()
        try:
            ImageFolder(self.photos.path, None).locate(str(file.absolute()))
        except UnusableImage as problem:
            if problem.reason == Reason.IMAGE_OUTSIDE:
                remarks.append("Links to photos outside the folder, which are not opened")
                return Given(folder_sample(id, "", _NOTHING, Fields()), partial(_refuse, id))
        fields, story, reading = self.photos.describe(file), self.photos.story_of(file), _NOTHING
        remarks += [DAMAGED] * (DAMAGED in fields.remarks)
        if isinstance(story, Skip):
            is_unmatched = story.reason == Reason.ARTICLE_UNMATCHED
            remarks.append(NO_STORY if is_unmatched else f"{NO_STORY}, since {story.detail}")
        else:
            try:
                reading = self.read_story(story)
            except InputError as error:
                remarks.append(f"{NO_STORY}, since theirs is unreadable ({error})")
        sample = folder_sample(id, "" if isinstance(story, Skip) else story.id, reading, fields)
        return Given(sample, partial(_read, file), file, fields.original, fields.is_approved)

    def report(self) -> None:
        remarks = Remarks()
        for id, remarked in self._remarked.items():
            remarks.add(remarked, id)
        for file in self.photos.companions:
            remarks.add([f"Left out: {Reason.COMPANION}"], self.photos.id(file))
        for note in remarks.notes():
            notice(note.message)

    def _read_story(self, story: Story) -> Reading:
        reading = story.read()
        if sum(map(len, reading.paragraphs)) > MAX_ARTICLE_CHARACTERS:
            raise InputError(f"{story.id}: {Reason.LONG_ARTICLE}")
        return reading


def as_notes(sample: Sample, fields: Fields) -> Sample:
    """For a photo that is being captioned, whose description is what its photographer noted."""
    fields = (
        replace(fields, caption="") if fields.is_approved else description_as_notes(sample, fields)
    )
    notes = "; ".join(filter(None, [fields.caption, fields.notes]))
    terms = terms_in(fields.original)
    if not is_finished(notes):
        for term in passages(fields.original):
            notes = re.sub(rf"(?:^|[;,]? ){re.escape(term)}\.?(?=[;,]|$)", "", notes).lstrip(";, ")
    terms += filter(None, (sample.terms or fields.terms).split("; "))
    noted = with_fields(sample, replace(fields, notes=notes))
    return replace(noted, terms="; ".join(dict.fromkeys(terms)) or None)


def folder_sample(id: str, story: str, reading: Reading, fields: Fields) -> Sample:
    """A story's copy of the caption is left out, or the caption would be checked against itself."""
    captions = {comparable(fields.caption)} - {""}
    sample = Sample(
        id=id,
        article_id=story,
        split="test",
        caption=fields.caption,
        paragraphs=tuple(p for p in reading.paragraphs if p and not repeats_caption(p, captions)),
        headline=reading.headline or fields.headline,
        image_name=id,
    )
    return with_fields(sample, fields)


def _read(file: Path) -> Image.Image:
    from cutline.desk.inputs import read_photo  # which the desk's server never needs

    return read_photo(file)


def _refuse(id: str) -> Image.Image:
    raise InputError(f"{id}: this link leaves the folder. Put the photo itself there.")


def with_fields(sample: Sample, fields: Fields) -> Sample:
    """The photo's metadata, wherever the sample is silent."""
    facts: dict[str, Any] = {
        name: getattr(sample, name) or getattr(fields, name) or None
        for name in (*FACTS, "credit", "terms")
    }
    return replace(sample, **facts)


def open_batch(
    source: AnyPath,
    articles: AnyPath | None = None,
    images: AnyPath | None = None,
    *,
    needs_images: bool = True,
) -> Batch:
    path = as_path(source, "The source")
    if not path.exists():
        raise InputError(f"{path}: there is no such file or folder. Check the path.")
    if is_folder_of_photos(path, articles is not None):
        if images is not None:
            raise InputError(f"{path} holds its own photos. Leave --images out.")
        return FolderBatch(path, None if articles is None else as_path(articles, "articles"))
    if articles is not None:
        raise InputError(
            f"{path}: only a photo or a folder of them takes --articles. Leave it out."
        )
    if not storage.is_corpus(path) and recognised(path) in plain.TABLES.keys() - {"parquet"}:
        return TableBatch(path, None if images is None else as_path(images, "images"), needs_images)
    return CorpusBatch(open_source(path, images, needs_captions=False))


def is_folder_of_photos(path: Path, has_articles: bool) -> bool:
    """Or a single photo."""
    if not path.is_dir():
        return folders.is_photo(path)
    return not storage.is_corpus(path) and (has_articles or recognised(path) in (None, "desk"))


class CorpusBatch(Batch):
    def __init__(self, corpus: Corpus) -> None:
        self._corpus, entries = corpus, corpus.entries()
        self.ids = [entry.id for entry in entries]
        self.uncaptioned = [entry.id for entry in entries if not entry.caption_length]

    def __getitem__(self, id: str) -> Given:
        sample = self._corpus.sample(id)
        return Given(sample, Subset(self._corpus, tested=()).photo(sample).load)


class TableBatch(Batch):
    """Read in place, so that no photo is decoded unless it is looked at."""

    def __init__(self, path: Path, images: Path | None, needs_images: bool = True) -> None:
        found = ImageFolder(path, images)
        source = Source(
            path, found, needs_captions=False, needs_articles=False, needs_images=needs_images
        )
        rows, _ = plain.TABLES[str(recognised(path))]
        self.folder, self._describe = found.root, Describer()
        self._records: dict[str, Record] = {}
        self._remarks, tally = Remarks(), Tally(path)
        for item in screen(plain.read(rows, source), source):
            if isinstance(item, Note):
                notice(f"{path}: {item.message}")
            elif isinstance(item, Skip):
                tally.skip(item)
                self._remarks.add([f"Rows left out, {item.reason}"], str(item.place))
            elif isinstance(item, Record):
                self._records[item.id], tally.kept = item, tally.kept + 1
                self._remarks.add([NO_STORY] * (not item.article.paragraphs), str(item.place))
        tally.check()
        self.ids = list(self._records)
        self.uncaptioned = [id for id, record in self._records.items() if not record.caption]

    def __getitem__(self, id: str) -> Given:
        record = self._records[id]
        file = record.image if isinstance(record.image, Path) else None
        sample = Sample(
            **{
                name: getattr(record, name) for name in ("id", "caption", "image_position", "boxes")
            },
            **{name: getattr(record, name) for name in ("date", "credit", "notes", "people")},
            article_id=record.article.id,
            split=record.split or "test",
            paragraphs=record.article.paragraphs,
            headline=record.article.headline,
            place=record.where,
            image_name=folders.name_within(file, self.folder) if file and self.folder else None,
        )
        if file:
            fields = self._describe(file)
            is_new = not (sample.caption or sample.notes)
            sample = as_notes(sample, fields) if is_new else with_fields(sample, fields)
        return Given(sample, partial(read_photo, record.image), file)

    def report(self) -> None:
        for note in self._remarks.notes():
            notice(note.message)
