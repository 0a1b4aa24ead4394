"""What is to be written, and what was."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cutline.support.errors import CutlineError


class NotWritten(CutlineError):
    """A file was left as it is. The message names it, and gives the remedy."""


class PhotoChanged(NotWritten):
    """Somebody else has changed the photo or its sidecar."""


@dataclass(frozen=True)
class Approved:
    caption: str
    alt_text: str = ""
    """If empty, the photo keeps any that it has."""
    people: tuple[str, ...] = ()
    """Only those that the caption names are written."""


class Edit(NamedTuple):
    field: str
    old: str
    new: str


@dataclass(frozen=True)
class Change:
    files: tuple[Path, ...]
    """That hold the caption: the photo, its sidecar, or both."""
    fields: list[Edit]
    """Empty if they held all this already."""
    notes: tuple[str, ...] = ()

    @property
    def file(self) -> Path:
        return self.files[0]
