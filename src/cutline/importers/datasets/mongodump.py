"""The documents of a `mongodump --archive` file, streamed with no server."""

import gzip
import zlib
from collections import Counter
from collections.abc import Collection, Generator, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any

from cutline.corpus.records import Place
from cutline.support.errors import InputError
from cutline.support.files import share_read
from cutline.support.progress import Advance, unwatched

MAGIC = b"\x6d\xe2\x99\x81"
GZIP_MAGIC = b"\x1f\x8b"
TERMINATOR = b"\xff\xff\xff\xff"
LARGEST_DOCUMENT = 17 * 2**20  # MongoDB allows 16 MiB, and a little more internally

Document = dict[str, Any]
Namespace = tuple[str, str]
"""A database and one of its collections."""


def is_gzip(file: Path) -> bool:
    with file.open("rb") as raw:
        return raw.read(2) == GZIP_MAGIC


def is_dump(file: Path) -> bool:
    with _opened(file) as stream:
        return stream.read(4) == MAGIC


def namespaces(file: Path) -> list[Namespace]:
    with _opened(file) as stream:
        return _prelude(file, stream)


def present(file: Path, database: str, *collections: str) -> set[Namespace]:
    return {(database, name) for name in collections} & {*namespaces(file)}


def documents(
    file: Path,
    wanted: Collection[Namespace],
    advance: Advance = unwatched,
    *,
    reads_to_end: bool = True,
) -> Generator[tuple[Place, str, Document], None, None]:
    """Each document of the wanted collections, with its place and its collection's name.

    The checksums come last, so nothing read is to be trusted until the generator ends.
    """
    from fastcrc import crc64

    counts: Counter[Namespace] = Counter()
    with _opened(file) as stream:
        declared = _prelude(file, stream)
        checksums = dict.fromkeys(wanted, 0)  # of the collections that have not ended
        while (checksums or reads_to_end) and (size := stream.read(4)):
            header = _decode(file, _rest(file, stream, size))
            namespace = _namespace(header)
            if namespace not in declared:
                raise _damaged(file, "a segment belongs to no collection")
            collection, is_wanted = namespace[1], namespace in wanted
            if is_wanted and namespace not in checksums:
                raise _damaged(file, f"the collection {collection} goes on after its end")
            for raw in _until_terminator(file, stream):
                advance(0, share=share_read(stream))
                if is_wanted:
                    checksums[namespace] = crc64.xz(raw, checksums[namespace])
                    counts[namespace] += 1
                    place = Place(file, counts[namespace], f"{collection} document")
                    yield place, collection, _decode(file, raw)
            if is_wanted and header.get("EOF"):
                checksum = checksums.pop(namespace)
                if header.get("CRC") not in (checksum, checksum - 2**64):  # it is stored signed
                    raise _damaged(file, f"the collection {collection} fails its checksum")
        if checksums:
            raise EOFError


@contextmanager
def _opened(file: Path) -> Iterator[BufferedIOBase]:
    try:
        with gzip.open(file) if is_gzip(file) else file.open("rb") as stream:
            yield stream
    except EOFError:
        raise _damaged(file, "it is cut short") from None
    except (gzip.BadGzipFile, zlib.error) as error:
        raise _damaged(file, str(error)) from None


def _prelude(file: Path, stream: BufferedIOBase) -> list[Namespace]:
    if stream.read(4) != MAGIC:
        raise InputError(f"{file}: not a file from `mongodump --archive`. Name the database dump.")
    described = [_decode(file, raw) for raw in _until_terminator(file, stream)]
    return [_namespace(document) for document in described[1:]]


def _namespace(header: Document) -> Namespace:
    return str(header.get("db")), str(header.get("collection"))


def _until_terminator(file: Path, stream: BufferedIOBase) -> Iterator[bytes]:
    while (size := stream.read(4)) != TERMINATOR:
        yield _rest(file, stream, size)


def _rest(file: Path, stream: BufferedIOBase, size: bytes) -> bytes:
    """The document whose first four bytes, which give its length, are `size`."""
    if len(size) < 4:
        raise EOFError
    length = int.from_bytes(size, "little")
    if not 5 <= length <= LARGEST_DOCUMENT:
        raise _damaged(file, f"a document claims {length:,} bytes")
    raw = size + stream.read(length - 4)
    if len(raw) < length:
        raise EOFError
    return raw


def _decode(file: Path, raw: bytes) -> Document:
    import bson

    dates = bson.codec_options.DatetimeConversion.DATETIME_AUTO  # bears years beyond 9999
    try:
        return bson.decode(raw, bson.CodecOptions(datetime_conversion=dates))
    except bson.errors.BSONError:
        raise _damaged(file, "a document is not valid BSON") from None


def _damaged(file: Path, cause: str) -> InputError:
    return InputError(f"{file}: the dump is damaged ({cause}). Download or copy it again.")
