"""Exiv2, in a process of its own: a damaged file may crash or hang it. It changes no file."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from subprocess import DEVNULL
from typing import Any

from cutline.core.errors import CutlineError
from cutline.core.worker import Worker, WorkerDied
from cutline.formats.metadata import tags

SECONDS_A_FILE = 10


def read_tags(file: Path, keys: Iterable[str]) -> tuple[tags.Tags, list[str]]:
    """Those of `keys` that a photo or an .xmp file has, and what could not be read.

    A key of a structure brings all that is within it.
    """
    try:
        return call(f"{tags.__name__}:read", file.absolute(), list(keys), seconds=SECONDS_A_FILE)
    except ValueError as error:
        return {}, [str(error)]


def call(function: str, *arguments: Any, seconds: float) -> Any:
    """As `Worker.call`, but every failure is a ValueError, as for any damaged file."""
    try:
        return _process().call(function, *arguments, seconds=seconds)
    except WorkerDied:
        raise ValueError(f"Exiv2 crashed on it, or took over {seconds} seconds") from None
    except CutlineError as error:
        raise ValueError(str(error)) from None


@cache
def _process() -> Worker:
    return Worker(stderr=DEVNULL)
