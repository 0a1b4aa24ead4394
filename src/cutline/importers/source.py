"""What the user gave an importer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cutline.importers.image_folder import ImageFolder
from cutline.support.progress import Advance, unwatched


@dataclass(frozen=True)
class Source:
    path: Path
    images: ImageFolder
    articles: Path | None = None
    """`--articles`: a table or folder of articles to join to photos."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """`--column`: the source's own name for some of our fields."""
    needs_captions: bool = True
    needs_articles: bool = True
    needs_images: bool = True
    """Without, a table's row is kept though its photo is not there, and has no bytes."""
    advance: Advance = unwatched
    """A reader whose records are not counted beforehand tells it what share it has read."""
