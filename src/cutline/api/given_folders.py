"""What a batch of photos is, and a desk's folder as one. It needs none of a corpus's libraries."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image

from cutline.api.given_facts import description_as_notes
from cutline.corpus.records import MAX_ARTICLE_CHARACTERS, Reason, Skip, UnusableImage
from cutline.corpus.sample import Sample
from cutline.editorial.notes import is_finished
from cutline.importers.archives.fields import FACTS, Fields
from cutline.importers.archives.joins import Story
from cutline.importers.archives.layout import comparable, repeats_caption
from cutline.importers.archives.metadata import DAMAGED
from cutline.importers.archives.photo_folder import PhotoFolder
from cutline.importers.archives.remarks import Remarks
from cutline.importers.archives.terms import passages, terms_in
from cutline.importers.image_folder import ImageFolder
from cutline.importers.stories.reading import Reading
from cutline.support.errors import InputError
from cutline.support.progress import notice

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
    from cutline.api.given_photos import read_photo  # which the desk's server never needs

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
