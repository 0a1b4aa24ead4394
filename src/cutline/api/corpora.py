"""`cutline import`."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path

from cutline.importers.importing import DEFAULT_IMAGE_SIZE, ImportSummary, import_source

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
    return import_source(
        Path(source),
        Path(output),
        images=None if images is None else Path(images),
        format=format,
        articles=None if articles is None else Path(articles),
        columns=columns,
        image_size=image_size,
    )
