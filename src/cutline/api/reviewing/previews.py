"""Photos at the sizes that the page shows, made once and kept in the cache."""

import os
from contextlib import suppress
from pathlib import Path
from threading import BoundedSemaphore

from cutline.api.reviewing.folder import DeskFolder
from cutline.corpus.photos import for_screen
from cutline.corpus.records import UnusableImage
from cutline.importers.archives.folders import OTHER_PHOTOS
from cutline.support.errors import InputError
from cutline.support.files import cache_folder, digest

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
