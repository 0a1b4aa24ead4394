"""What importers yield: records, counted skips and notes, in any order."""

import hashlib
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from cutline.corpus.sample import Annotation, Box
from cutline.support.errors import InputError
from cutline.support.files import digest

MAX_PIXELS = 200_000_000
MAX_ARTICLE_CHARACTERS = 2_000_000
MAX_CAPTION_CHARACTERS = 10_000
MAX_RECORD_CHARACTERS = 32_000_000  # as written in the file, with escapes and unused fields


class Reason(StrEnum):
    """Why a record is left out."""

    NO_CAPTION = "empty caption"
    NO_ARTICLE = "empty article"
    NO_IMAGE = "no image named"
    ARTICLE_MISSING = "article not found"
    ARTICLE_IS_POINTER = "article is only a file name or link"
    NO_SPLIT = "in none of the dataset's splits"
    SOURCE_ABSENT = "from a news source that is not here"
    LONG_CAPTION = f"caption over {MAX_CAPTION_CHARACTERS:,} characters"
    LONG_ARTICLE = f"article over {MAX_ARTICLE_CHARACTERS:,} characters"
    IMAGE_MISSING = "image not found"
    IMAGE_OUTSIDE = "image outside the image folder"
    IMAGE_KIND = "image of an unsupported kind"
    IMAGE_UNREADABLE = "image unreadable"
    IMAGE_LARGE = f"image over {MAX_PIXELS // 10**6} megapixels"
    IMAGE_UNSAVED = "image not saved with its page"
    SHARED_CAPTION = "one caption for several photos"
    NO_METADATA = "no caption in XMP, IPTC or a sidecar"
    METADATA_UNREADABLE = "photo or its metadata unreadable"
    COMPANION = "._ file, or RAW or HEIC twin of a photo"
    ARTICLE_UNMATCHED = "no article with the photo's name"
    ARTICLE_AMBIGUOUS = "name fits several articles or photos"
    ARTICLE_UNREADABLE = "article or page unreadable"
    ARTICLE_IS_CAPTION = "article is only the caption"


@dataclass(frozen=True, slots=True)
class Place:
    """Where a record stands in its source."""

    file: Path
    number: int | None = None
    """None where the whole file is the record."""
    unit: str = "line"

    def __str__(self) -> str:
        return self.file.name if self.number is None else f"{self.unit} {self.number}"

    def within(self, source: Path) -> str:
        """With the file's name too, unless it is the source itself."""
        if self.file == source:
            return str(self)
        return self._in(self.file.relative_to(source) if source in self.file.parents else self.file)

    def error(self, message: str) -> InputError:
        return InputError(f"{self._in(self.file)}: {message}")

    def _in(self, file: Path) -> str:
        return str(file) if self.number is None else f"{file}, {self}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Article:
    id: str
    paragraphs: tuple[str, ...]
    headline: str = ""
    figures: tuple[int, ...] | None = None
    """Every figure's position, kept or not. None leaves it to the photos that are kept."""
    annotations: tuple[Annotation, ...] | None = None
    """The headline's, then each paragraph's. A source gives them for all records or for none."""

    def digest(self) -> str:
        return digest(self.headline, self.paragraphs)


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """One photo on its way into a corpus."""

    place: Place
    id: str
    article: Article
    caption: str
    image: Path | bytes
    orientation: int | None = None
    """EXIF's code, in place of the image's own."""
    split: str | None = None
    image_position: int = 0
    figure: int = 0
    """Which of `article.figures` this photo is, where those are given."""
    date: str | None = None
    credit: str | None = None
    notes: str | None = None
    people: str | None = None
    where: str | None = None
    """The sample's `place`."""
    image_is_cropped: bool = False
    boxes: tuple[Box, ...] | None = None
    annotation: Annotation | None = None
    """The caption's. Given exactly when the article's are."""
    vectors_name: str | None = field(default=None, repr=False)
    """What the source's `Vectors` call this photo."""


@dataclass(frozen=True, slots=True)
class Vectors:
    """Of one photo's faces or objects. They may come before or after its record."""

    photo: str
    kind: str
    count: int
    values: bytes
    """(count, width), as `vector_tables.STORED_AS`."""

    def __repr__(self) -> str:
        content = hashlib.sha256(self.values).hexdigest()
        return f"Vectors({self.photo!r}, {self.kind}, {self.count}, {content})"


@dataclass(frozen=True, slots=True)
class Skip:
    place: Place
    reason: Reason
    id: str = ""
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Note:
    """Something that the user should know, though nothing was left out."""

    message: str


Item = Record | Skip | Note | Vectors


class UnusableImage(Exception):
    """Turns the record that names the image into a skip."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason}: {detail}" if detail else str(reason))
        self.reason = reason
        self.detail = detail
