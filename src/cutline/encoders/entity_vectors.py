"""JoGANIC's named entity embedding: vectors from a file in Wikipedia2Vec's text format."""

import codecs
import re
from array import array
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cutline.encoders.base import FrozenEncoder
from cutline.encoders.cache import FeatureCache
from cutline.encoders.runtime import Runtime
from cutline.encoders.subwords import MASK
from cutline.encoders.word_vectors import parsed_entry
from cutline.support.errors import InputError
from cutline.support.files import file_digest
from cutline.support.progress import notice, progress

MOST_ENTITIES = 70
REMEMBERED_MENTIONS = 50_000
LONGEST_LINE = 2**20  # bytes
PREFIX = b"ENTITY/"
REMEDY = "Give Wikipedia2Vec's unzipped text file, whole."
_AROUND_A_NAME = re.compile(r"^[Tt]he |['\u2019]s?$")


class EntityVectors(FrozenEncoder[tuple[str, ...]]):
    """Gives (batch, entities, width). Vectors stay in the file, and memory holds their places."""

    def __init__(self, source: str, runtime: Runtime) -> None:
        super().__init__(runtime, FeatureCache(0))
        self._path = Path(source).expanduser()
        self.width = _width(self._path)
        hashes, offsets = array("q"), array("q")
        with progress("Reading entity vectors", None) as advance:
            for number, offset, title, numbers in _rows(self._path):
                if not numbers.endswith(b"\n"):  # the last line, which a download may have cut
                    _vector(self._path, number, numbers, self.width)
                hashes.append(hash(title))
                offsets.append(offset)
                advance()
        order = np.argsort(hashes, kind="stable")
        self._hashes, self._offsets = np.asarray(hashes)[order], np.asarray(offsets)[order]
        self._vector_of = lru_cache(REMEMBERED_MENTIONS)(self._look_up)
        self._counts: dict[int, tuple[int, int]] = {}

    def report(self) -> None:
        """Say how many mentions were found since the last report, counting each context once."""
        counts, self._counts = self._counts.values(), {}
        if mentions := sum(count for _, count in counts):
            found = sum(count for count, _ in counts)
            notice(f"{self._path.name} has a vector for {found:,} of {mentions:,} entity mentions.")

    def _encode(self, items: list[tuple[str, ...]]) -> list[Tensor]:
        encoded = []
        for mentions in items:
            visible = [mention for mention in mentions if MASK not in mention]
            found = [vector for vector in map(self._vector_of, visible) if vector is not None]
            self._counts[hash(mentions)] = len(found), len(visible)
            vectors = np.array(found[:MOST_ENTITIES], np.float32).reshape(-1, self.width)
            encoded.append(torch.from_numpy(vectors))
        return encoded

    def _look_up(self, mention: str) -> np.ndarray | None:
        """As written, and then with no leading "the" and no possessive."""
        written = " ".join(mention.split())
        for name in (written, _AROUND_A_NAME.sub("", written)):
            title = (name[:1].upper() + name[1:]).replace(" ", "_").encode(errors="replace")
            first, last = (np.searchsorted(self._hashes, hash(title), s) for s in ("left", "right"))
            for offset in self._offsets[first:last].tolist():
                with self._path.open("rb") as file:
                    file.seek(offset)
                    stored, numbers = _split(file.readline(LONGEST_LINE))
                if stored == title:
                    return _vector(self._path, None, numbers, self.width, f" for {name}")
        return None


def entity_vectors_revision(source: str) -> str:
    _width(path := Path(source).expanduser())
    return file_digest(path)


def _width(path: Path) -> int:
    if not path.is_file():
        raise InputError(f"The entity vectors {path} were not found. {REMEDY}")
    for number, _, _, numbers in islice(_rows(path), 1):
        return len(_vector(path, number, numbers, len(numbers.split())))
    raise InputError.at(path, None, f"no line begins with {PREFIX.decode()}. {REMEDY}")


def _rows(path: Path) -> Iterator[tuple[int, int, bytes, bytes]]:
    """Each entity's line number, offset, title and unparsed numbers. Words are passed over."""
    offset = 0
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), b""), start=1):
            if line.startswith((PREFIX, codecs.BOM_UTF8 + PREFIX)):
                yield number, offset, *_split(line)
            offset += len(line)


def _split(line: bytes) -> tuple[bytes, bytes]:
    # Wikipedia2Vec's default form keeps a title's spaces, and ends it with a tab.
    title, _, numbers = line.partition(PREFIX)[2].partition(b"\t" if b"\t" in line else b" ")
    return title.replace(b" ", b"_"), numbers


def _vector(
    path: Path, line: int | None, numbers: bytes, width: int, whose: str = ""
) -> np.ndarray:
    try:
        return parsed_entry([PREFIX, *numbers.split()], width or 1)[1]
    except ValueError:
        raise InputError.at(
            path, line, f"expected {width or 'some'} numbers{whose}. {REMEDY}"
        ) from None
