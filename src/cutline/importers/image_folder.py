"""Finding the image that a record names, without leaving the folder that may be read."""

import os
from pathlib import Path

from cutline.corpus.records import Reason, UnusableImage
from cutline.support.errors import InputError

UNSUPPORTED_SUFFIXES = frozenset(
    {".svg", ".eps", ".pdf"}
    | {".raw", ".dng", ".cr2", ".cr3", ".nef", ".nrw", ".arw", ".orf", ".raf", ".rw2", ".pef"}
)


class ImageFolder:
    """`--images` if it was given, or else the source's own folder."""

    def __init__(self, source: Path, images: Path | None, scratch: Path | None = None) -> None:
        self.archive = images if images is not None and images.is_file() else None
        """`--images`, where it is a file."""
        self.scratch = scratch
        """Where an archive may be decompressed."""
        images = None if self.archive else images
        if images is not None and not images.is_dir():
            raise InputError(
                f"{images}: there is no such image folder. "
                "Give --images the folder that the source's image paths start from."
            )
        beside_source = (source if source.is_dir() else source.parent).resolve()
        self.root = beside_source if images is None else images.resolve()
        self._starts = list(dict.fromkeys([self.root, beside_source]))

    def locate(self, name: str) -> Path:
        """The file called `name`, or UnusableImage."""
        if "://" in name:
            raise UnusableImage(Reason.IMAGE_MISSING, f"{name} is a URL, and nothing is fetched")
        if "\0" in name:
            raise UnusableImage(Reason.IMAGE_MISSING, name)
        relative = Path(name.replace("\\", "/"))
        if relative.suffix.lower() in UNSUPPORTED_SUFFIXES or relative.name.startswith("._"):
            raise UnusableImage(Reason.IMAGE_KIND, name)
        # The functions of os.path, unlike Path's, bear link loops and overlong names.
        paths = [Path(os.path.realpath(start / relative)) for start in self._starts]
        allowed = [path for path in paths if path.is_relative_to(self.root)]
        if not allowed:
            raise UnusableImage(Reason.IMAGE_OUTSIDE, f"{name} is not within {self.root}")
        for path in allowed:
            if os.path.isfile(path):  # noqa: PTH113
                return path
        raise UnusableImage(Reason.IMAGE_MISSING, str(allowed[0]))
