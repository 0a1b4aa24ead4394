"""A desk's photos, previews and stories, read again only when a file changes."""

import io
import os
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from threading import BoundedSemaphore

from cutline.core.errors import InputError
from cutline.core.files import cache_folder, digest
from cutline.desk.batches import FolderBatch, folder_sample
from cutline.desk.record import Edits
from cutline.formats.folders import OTHER_PHOTOS
from cutline.formats.images import for_screen
from cutline.formats.metadata.fields import Fields
from cutline.formats.pages.layout import Reading
from cutline.formats.photo_folder import Story
from cutline.formats.records import Reason, Sample, Skip, UnusableImage
from cutline.formats.stories import documents

# A desk's photos and stories, read again only when a file changes, and never from outside.

NO_STORY = Reading("", ())


@dataclass(frozen=True)
class Held:
    """What a photo's files say, with the story that the editor gave it or else its own."""

    sample: Sample
    fields: Fields
    remarks: tuple[str, ...]


class DeskFolder:
    def __init__(self, path: Path, articles: Path | None) -> None:
        self._batch = batch = FolderBatch(path, articles)
        self.path, self.ids, self.stories = batch.photos.path, batch.ids, batch.photos.stories
        self._roots = [root.resolve() for root in (path, articles) if root]
        self._fields = lru_cache(None)(lambda file, _: batch.photos.describe(file))
        self._reading = lru_cache(64)(lambda story, _: batch.read_story.__wrapped__(story))

    def file(self, id: str) -> Path:
        file = self._batch.files[id]
        if not file.exists():
            raise InputError(f"{id} is no longer in the folder.")
        if not file.resolve().is_relative_to(self._roots[0]):
            raise InputError(f"{id}: this link leaves the folder. Put the photo itself there.")
        return file

    def stamp(self, id: str) -> str:
        """Changes when the photo's file does."""
        return _stamp(self.file(id))

    def orientation(self, id: str) -> int | None:
        return self._batch.photos.describe.orientation(self.file(id))

    def held(self, id: str, edits: Edits) -> Held:
        file, describe = self.file(id), self._batch.photos.describe
        fields = self._fields(file, _stamp(file, *describe.sidecars(file, ".xmp")))
        remarks = []
        try:
            name, reading = self._story(file, edits)
        except InputError as error:
            name, reading = "", NO_STORY
            remarks.append(str(error))
        return Held(folder_sample(id, name, reading, fields), fields, tuple(remarks))

    def forget_sidecars(self) -> None:
        """After writing, which may have made or removed one."""
        self._batch.photos.describe.forget()

    def read(self, story: Story) -> Reading:
        if not isinstance(file := story.content, Path):
            return file
        if not any(map(file.resolve().is_relative_to, self._roots)):
            raise InputError(
                f"{story.id}: this link leaves the folder. Put the story itself there."
            )
        return self._reading(story, _stamp(file))

    def _story(self, file: Path, edits: Edits) -> tuple[str, Reading]:
        if edits.pasted:
            return "pasted", _pasted(edits.pasted)
        story = self.stories.get(edits.story) if edits.story else self._batch.photos.story_of(file)
        if story is None:
            raise InputError(f"There is no story {edits.story}. Pick another.")
        if not isinstance(story, Skip):
            return story.id, self.read(story)
        if story.reason != Reason.ARTICLE_UNMATCHED:
            raise InputError(f"It was given no story, since {story.detail}. Pick one.")
        return "", NO_STORY


@lru_cache(16)
def _pasted(text: str) -> Reading:
    return documents.read_stream(io.StringIO(text))


def _stamp(*files: Path) -> str:
    found = [file.stat() for file in files if file.exists()]
    return digest([(one.st_size, one.st_mtime_ns) for one in found])


# Photos at the sizes that the page shows, made once and kept in the cache.

LONGER_SIDES = {"small": 480, "large": 1500}
CACHE_BYTES = 1_000_000_000


class Previews:
    def __init__(self, folder: DeskFolder) -> None:
        self._folder, self._cache = folder, cache_folder() / "previews"
        self._decoding = BoundedSemaphore(4)  # a photo may be 200 megapixels

    def jpeg(self, id: str, size: str) -> bytes:
        file, side, turn = self._folder.file(id), LONGER_SIDES[size], self._folder.orientation(id)
        kept = (
            self._cache / f"{digest(str(file.resolve()), self._folder.stamp(id), side, turn)}.jpg"
        )
        with suppress(OSError):
            if (content := kept.read_bytes()).endswith(b"\xff\xd9"):  # or it is half written
                return content
        try:
            with self._decoding:
                content = for_screen(file, side, turn)
        except UnusableImage as problem:
            is_raw = file.suffix.lower() in OTHER_PHOTOS
            cause = "cutline cannot show this kind of file" if is_raw else problem.reason
            raise InputError(f"{id}: {cause}.") from None
        with suppress(OSError):  # a full cache only makes it slower
            self._cache.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(content)
        return content

    def prune(self) -> None:
        """The oldest go first."""
        with suppress(OSError), os.scandir(self._cache) as scan:
            room = CACHE_BYTES
            for entry in sorted(scan, key=lambda one: -one.stat().st_mtime):
                if (room := room - entry.stat().st_size) < 0:
                    Path(entry).unlink(missing_ok=True)
