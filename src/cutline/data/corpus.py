"""Reading a stored corpus, of which only an index stays in memory."""

import io
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from os import PathLike
from pathlib import Path
from typing import overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from cutline.core.errors import InputError
from cutline.data.shipped_tables import AnnotationReader, VectorReader
from cutline.data.storage import (
    ARTICLES,
    IMAGES,
    MANIFEST,
    SAMPLES,
    Row,
    ShardReader,
    read_manifest,
)
from cutline.formats.records import SPLITS, Annotation, Box, Sample, Span

# The little that stays in memory about every sample, as columns rather than objects.


@dataclass(frozen=True, slots=True)
class Entry:
    """Enough to order, batch and swap samples without reading them. Lengths are in words."""

    id: str
    article_id: str
    image_hash: str
    caption_length: int
    article_length: int


ENTRY_COLUMNS = [field.name for field in fields(Entry)]


class Entries(Sequence[Entry]):
    """Some rows of the index. An `Entry` exists only while the caller holds it."""

    def __init__(self, columns: list[pa.Array], rows: np.ndarray) -> None:
        self._columns = columns
        self.rows = rows  # (entries,) row numbers in the samples table

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, at: int) -> Entry: ...
    @overload
    def __getitem__(self, at: slice) -> "Entries": ...
    def __getitem__(self, at: int | slice) -> "Entry | Entries":
        if isinstance(at, slice):
            return Entries(self._columns, self.rows[at])
        row = int(self.rows[at])
        return Entry(*(column[row].as_py() for column in self._columns))

    def __iter__(self) -> Iterator[Entry]:
        for start in range(0, len(self.rows), 1024):
            rows = self.rows[start : start + 1024]
            yield from map(Entry, *(column.take(rows).to_pylist() for column in self._columns))


class Index:
    def __init__(self, table: pa.Table) -> None:
        self._columns = [table[name].chunk(0) for name in ENTRY_COLUMNS]
        self._ids = self._columns[0]
        self._rows_by_id = pc.sort_indices(self._ids).to_numpy()  # (samples,)
        splits = table["split"].chunk(0).dictionary_encode()
        self._rows_by_split = {
            split: np.flatnonzero(splits.indices.to_numpy() == code)
            for code, split in enumerate(splits.dictionary.to_pylist())
        }

    def entries(self, split: str) -> Entries:
        return Entries(self._columns, self._rows_by_split.get(split, np.empty(0, np.int64)))

    def row(self, id: str) -> int:
        at = bisect_left(self._rows_by_id, id, key=self._id)
        if at == len(self._rows_by_id) or self._id(self._rows_by_id[at]) != id:
            raise KeyError(id)
        return int(self._rows_by_id[at])

    def _id(self, row: np.integer) -> str:
        return self._ids[int(row)].as_py()


# Reading a stored corpus.

__all__ = ["Corpus", "Entry"]
RECENT_ROWS = 1024


class Corpus:
    """Any sample or photo by id, in bounded memory. Safe to share between threads and to pickle.

    An unknown id raises KeyError.
    """

    _vectors: VectorReader | None = None

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        manifest = read_manifest(self.path)
        try:
            self.name: str = manifest["name"]
            self.is_generated: bool = manifest["is_generated"]
            self.fingerprint: str = manifest["fingerprint"]
            self.skipped: dict[str, int] = manifest["skipped"]
            self.notes: tuple[str, ...] = tuple(manifest["notes"])
            self.states_splits: bool = manifest.get("states_splits", True)
            self.article_count: int = manifest["tables"][ARTICLES.name]["rows"]
            self.image_count: int = manifest["tables"][IMAGES.name]["rows"]
            self._counts = {split: manifest["samples"][split] for split in SPLITS}
            self._samples, self._articles, self._images = (
                ShardReader(self.path, layout, manifest["tables"][layout.name])
                for layout in (SAMPLES, ARTICLES, IMAGES)
            )
            self._shipped = (
                AnnotationReader(self.path, manifest) if "unannotated" in manifest else None
            )
            self._vectors = VectorReader(self.path, manifest) if "vectors" in manifest else None
        except (KeyError, TypeError, ValueError) as error:
            message = f"the manifest is damaged ({error!r}). Import the source again."
            raise InputError.at(self.path / MANIFEST, None, message) from error

    def __reduce__(self) -> tuple[type["Corpus"], tuple[Path]]:
        return type(self), (self.path,)

    def counts(self) -> dict[str, int]:
        return dict(self._counts)

    def index(self, split: str) -> Sequence[Entry]:
        """The split's entries in stored order. Reads no article and no image."""
        return self._index.entries(_known(split))

    def entries(self) -> list[Entry]:
        return [entry for split in SPLITS for entry in self.index(split)]

    def sample(self, id: str) -> Sample:
        return self._sample_of(self._row(id))

    def samples(self, split: str) -> Iterator[Sample]:
        rows = self._index.entries(_known(split)).rows
        return (self._sample_of(self._samples.row(int(row))) for row in rows)

    def image(self, id: str) -> Image.Image:
        """The whole frame, in RGB."""
        stored = self._images.row(self._row(id)["image_row"])
        image = Image.open(io.BytesIO(stored["bytes"]), formats=("JPEG", "PNG")).convert("RGB")
        image.info = {}  # an older corpus holds metadata, and Pillow would save some of it again
        return image

    def is_cropped(self, id: str) -> bool:
        """As `sample(id).image_is_cropped`, with no article read."""
        return self._row(id)["image_is_cropped"]

    @property
    def ships_annotations(self) -> bool:
        return self._shipped is not None

    @property
    def ships_all_templates(self) -> bool:
        """Whether every caption came with its entities and parts of speech."""
        return self._shipped is not None and self._shipped.has_every_caption

    def caption_annotation(self, id: str) -> Annotation:
        return self._shipped.caption(self._index.row(id)) if self._shipped else Annotation()

    def article_entities(self, id: str) -> dict[str, tuple[Span, ...]]:
        """The entities shipped for the sample's headline and paragraphs, by their text."""
        if self._shipped is None:
            return {}
        row = self._row(id)["article_row"]
        article = self._articles.row(row)
        texts = [article["headline"], *article["paragraphs"]]
        sections = zip(texts, self._shipped.article_entities(row), strict=True)
        return {text: spans for text, spans in sections if spans is not None}

    @property
    def vector_kinds(self) -> tuple[str, ...]:
        return self._vectors.kinds if self._vectors else ()

    @property
    def vectors_fingerprint(self) -> str:
        """Empty if it stores none. They are no part of `fingerprint`."""
        return self._vectors.fingerprint if self._vectors else ""

    def vectors(self, id: str, kind: str) -> np.ndarray | None:
        """(count, width) for the photo's faces or objects, or None if no photo has that kind."""
        if self._vectors is None or kind not in self.vector_kinds:
            return None
        return self._vectors.of_image(self._row(id)["image_row"], kind)

    @cached_property
    def supplies_boxes(self) -> bool:
        """Whether every sample came with its people's boxes, so that no detector is needed."""
        return self._samples.columns(["boxes"])["boxes"].null_count == 0

    @cached_property
    def _index(self) -> Index:
        return Index(self._samples.columns([*ENTRY_COLUMNS, "split"]))

    @cached_property
    def _row(self) -> Callable[[str], Row]:
        """A sample's text and photo are asked for one after the other."""
        return lru_cache(RECENT_ROWS)(lambda id: self._samples.row(self._index.row(id)))

    def _sample_of(self, row: Row) -> Sample:
        article = self._articles.row(row["article_row"])
        figures = article["figure_positions"]
        return Sample(
            id=row["id"],
            article_id=row["article_id"],
            split=row["split"],
            caption=row["caption"],
            paragraphs=tuple(article["paragraphs"]),
            headline=article["headline"],
            image_position=row["image_position"],
            figures_before=tuple(figures[: row["figure"]]),
            figures_after=tuple(figures[row["figure"] + 1 :]),
            date=row["date"],
            credit=row["credit"],
            notes=row.get("notes"),
            people=row.get("people"),
            place=row.get("place"),
            image_name=row.get("image_name"),
            image_hash=row["image_hash"],
            image_is_cropped=row["image_is_cropped"],
            boxes=None if row["boxes"] is None else tuple(Box(*box) for box in row["boxes"]),
        )


def _known(split: str) -> str:
    if split not in SPLITS:
        raise InputError(f"There is no split called {split!r}. Choose from {', '.join(SPLITS)}.")
    return split
