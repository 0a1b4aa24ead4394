"""A dataset's JSON file, which is too large to load, one record at a time."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import ijson

from cutline.corpus.records import Place
from cutline.support.files import share_read
from cutline.support.nesting import Shallow
from cutline.support.progress import Advance, unwatched

OPENING_BYTES = 2**21
OPENING_EVENTS = 2000
OPENINGS: dict[type, tuple[bytes, str]] = {dict: (b"{", "an object"), list: (b"[", "a list")}


def opens_with_record(file: Path, container: type, fields: set[str]) -> bool:
    """Whether the file is an object, or a list, with an early value that has these fields."""
    depth, found = 0, set()
    with _opened(file) as (stream, opening), suppress(ijson.JSONError, ValueError, ArithmeticError):
        if opening != OPENINGS[container][0]:
            return False
        start = re.split(rb"\d{2000}", stream.read(OPENING_BYTES), maxsplit=1)[0]  # see Shallow
        events = ijson.basic_parse(io.BytesIO(start))
        for event, value in islice(events, OPENING_EVENTS):
            depth += event.startswith("start_") - event.startswith("end_")
            if event == "map_key" and depth == 2:
                found.add(value)
            elif depth < 2:
                found.clear()
            if fields <= found:
                return True
    return False


def records(
    file: Path, container: type, unit: str, advance: Advance = unwatched
) -> Generator[tuple[Place, Any], None, None]:
    """A list's values, or an object's pairs of key and value."""
    number = 0
    expected, kind = OPENINGS[container]
    with _opened(file) as (stream, opening):
        if opening != expected:
            raise Place(file).error(f"not {kind} in JSON. Name the dataset's own file, in UTF-8.")
        safe = Shallow(stream.read)
        found = ijson.kvitems(safe, "") if container is dict else ijson.items(safe, "item")
        try:
            for number, value in enumerate(found, 1):
                advance(0, share=share_read(stream))
                yield Place(file, number, unit), value
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            cause = error.args[0]
            cause = (
                cause.decode(errors="replace")
                if isinstance(cause, bytes)
                else getattr(error, "msg", str(error))
            )
            raise Place(file, number + 1, unit).error(
                f"not valid JSON ({cause.splitlines()[0].rstrip('.')}). The file may be cut "
                "short, or not in UTF-8: download it again."
            ) from None


@contextmanager
def _opened(file: Path) -> Iterator[tuple[BinaryIO, bytes]]:
    """The file after any byte-order mark, and its first character."""
    with file.open("rb") as stream:
        start = stream.read(4096)
        text = start.removeprefix(codecs.BOM_UTF8)
        stream.seek(len(start) - len(text))
        yield stream, text.lstrip()[:1]
