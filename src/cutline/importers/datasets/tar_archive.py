"""Any file of a tar archive, in any order. Nothing is ever written under a member's name."""

import gzip
import posixpath
import tarfile
import tempfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

from cutline.corpus.records import Reason, UnusableImage
from cutline.importers.datasets.mongodump import is_gzip
from cutline.support.errors import CutlineError, InputError
from cutline.support.files import share_read
from cutline.support.progress import progress

SUFFIXES = (".tar", ".tar.gz", ".tgz")
SIZE_BITS = 30  # members of a gigabyte or more are no photos, and are left out


class TarArchive:
    def __init__(self, path: Path, data: IO[bytes], wanted: Collection[str]) -> None:
        self._path = path
        self._data = data
        self._extents = _index(data)
        self._folder = _folder_of(wanted, self._extents)

    def locate(self, name: str) -> bytes:
        extent = self._extents.get(self._folder + _normal(name))
        if extent is None:
            raise UnusableImage(Reason.IMAGE_MISSING, f"{name} in {self._path}")
        offset, size = divmod(extent, 2**SIZE_BITS)
        self._data.seek(offset)
        return self._data.read(size)

    def holds(self, name: str) -> bool:
        return self._folder + _normal(name) in self._extents


@contextmanager
def open_archive(path: Path, wanted: Collection[str], scratch: Path | None) -> Iterator[TarArchive]:
    """`wanted` are some names that will be asked for, which show the folder that they start from.

    A gzip stream cannot seek, so it is decompressed once, into a file that has no name and so
    cannot outlive the process.
    """
    with ExitStack() as stack:
        with _reading(path):
            data: IO[bytes] = stack.enter_context(path.open("rb"))
            if is_gzip(path):
                if scratch:
                    scratch.mkdir(parents=True, exist_ok=True)
                compressed, data = data, stack.enter_context(tempfile.TemporaryFile(dir=scratch))
                _decompress(path.name, compressed, data, scratch)
            archive = TarArchive(path, data, wanted)
        yield archive


def first_names(path: Path, count: int) -> list[str]:
    with _reading(path), tarfile.open(path, "r:gz" if is_gzip(path) else "r:") as tar:
        return [member.name for member in islice(tar, count) if member.isreg()]


def _decompress(name: str, compressed: IO[bytes], copy: IO[bytes], scratch: Path | None) -> None:
    try:
        with progress(f"Decompressing {name}", None) as advance:
            plain = gzip.GzipFile(fileobj=compressed)
            while block := plain.read(2**20):
                copy.write(block)
                advance(0, share=share_read(compressed))
        copy.seek(0)
    except gzip.BadGzipFile:
        raise
    except OSError as error:
        raise CutlineError(
            f"{scratch}: the images cannot be decompressed here ({error.strerror}). Choose a disk "
            "with room for them, or unpack them and give --images their folder."
        ) from error


def _index(data: IO[bytes]) -> dict[str, int]:
    """Each file's offset and size as one number, since there may be a million."""
    extents: dict[str, int] = {}
    with tarfile.open(fileobj=data, mode="r:") as tar, progress("Listing images", None) as advance:
        while member := tar.next():
            tar.members.clear()  # type: ignore[attr-defined]
            if member.isreg() and not member.issparse() and member.size < 2**SIZE_BITS:
                extents[_normal(member.name)] = member.offset_data << SIZE_BITS | member.size
            elif member.islnk() and (target := _normal(member.linkname)) in extents:
                extents[_normal(member.name)] = extents[target]
            advance(share=share_read(data))
        # tarfile takes a damaged header for the archive's end, which is really a block of zeros.
        data.seek(tar.offset)
        if data.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it is cut short, or a header is damaged")
    return extents


def _folder_of(wanted: Collection[str], members: Collection[str]) -> str:
    """The folder under which most of the wanted names lie. Cropped images win a tie."""
    by_file_name: dict[str, list[str]] = {}
    for name in map(_normal, wanted):
        by_file_name.setdefault(posixpath.basename(name), []).append(name)
    folders = Counter(
        member.removesuffix(name)
        for member in members
        for name in by_file_name.get(member.rpartition("/")[2], ())
        if f"/{member}".endswith(f"/{name}")
    )
    return max(folders, key=lambda name: (folders[name], "processed" in name), default="")


def _normal(name: str) -> str:
    return posixpath.normpath(name.replace("\\", "/"))


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(
            f"{path}: not a whole tar archive, plain or gzip ({error}). Download it again, or "
            "unpack it and give --images the folder."
        ) from None
