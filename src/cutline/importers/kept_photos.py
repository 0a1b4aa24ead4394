"""The photos that an unfinished import has prepared, so that the next one need not."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cutline.corpus.photos import Photo
from cutline.support.stopping import note_saved


class KeptPhotos:
    """A file that only grows: for each photo in the source's order, a line and then its bytes."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("a+b")
        self._earlier = self._read()
        self._next = next(self._earlier, None)
        self._last_read = -1

    def take(self, number: int) -> Photo | None:
        """That of the source's item `number`. Items must be asked about in order."""
        if self._next is None or self._next[0] != number:
            return None
        (self._last_read, photo), self._next = self._next, next(self._earlier, None)
        return photo

    def keep(self, number: int, photo: Photo) -> None:
        if self._next is None and number > self._last_read:
            line = [number, len(photo.encoded), photo.width, photo.height, photo.pixel_hash]
            self._file.write(json.dumps([*line, _checksum(photo.encoded)]).encode() + b"\n")
            self._file.write(photo.encoded)
            note_saved()

    def close(self) -> None:
        self._file.close()

    def _read(self) -> Iterator[tuple[int, Photo]]:
        end = self._file.seek(0)
        with suppress(ValueError, TypeError):  # the end, where a killed process may have left half
            while True:
                number, size, *described, checksum = json.loads(self._file.readline())
                if _checksum(encoded := self._file.read(size)) != checksum:
                    break
                end = self._file.tell()
                yield number, Photo(encoded, *described)
        self._file.truncate(end)
        self._file.seek(0, os.SEEK_END)


def _checksum(encoded: bytes) -> str:
    return hashlib.sha256(encoded).hexdigest()[:16]
