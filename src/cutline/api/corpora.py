"""`cutline import`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from cutline.importers.importing import DEFAULT_IMAGE_SIZE, ImportSummary, import_source
from cutline.support.calling import passed_on

__all__ = ["ImportSummary", "import_corpus"]


def import_corpus(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    images: str | PathLike[str] | None = None,
    format: str | None = None,
    articles: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    image_size: int = DEFAULT_IMAGE_SIZE,
) -> ImportSummary:
    """Store `source` as a corpus in `output`, a new or empty folder.

    `images` is the folder that image paths start from, by default the source's own. Each photo's
    shorter side is scaled down to `image_size` pixels.
    """
    paths = {"source": source, "destination": output, "images": images, "articles": articles}
    given = {name: Path(path) for name, path in paths.items() if path is not None}
    return passed_on(import_source, locals(), **given)
