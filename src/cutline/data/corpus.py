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
from cutline.data import storage
from cutline.data.storage import Row, ShardReader
from cutline.formats.records import SPLITS, Annotation, Box, Sample, Span

_RECENT_ROWS = 1024


@dataclass(frozen=True, slots=True)
class Entry:
    """Enough to order, batch and swap samples without reading them. Lengths are in words."""

    id: str
    article_id: str
    image_hash: str
    caption_length: int
    article_length: int


_ENTRY_COLUMNS = [field.name for field in fields(Entry)]


class _Entries(Sequence[Entry]):
    """Some rows of the index. An `Entry` exists only while the caller holds it."""

    def __init__(self, columns: list[pa.Array], rows: np.ndarray) -> None:
        self._columns = columns
        self.rows = rows  # (entries,) row numbers in the samples table

    def __len__(self) -> int:
        return len(self.rows)

    @overload
    def __getitem__(self, at: int) -> Entry: ...
    @overload
    def __getitem__(self, at: slice) -> "_Entries": ...
    def __getitem__(self, at: int | slice) -> "Entry | _Entries":
        if isinstance(at, slice):
            return _Entries(self._columns, self.rows[at])
        row = int(self.rows[at])
        return Entry(*(column[row].as_py() for column in self._columns))

    def __iter__(self) -> Iterator[Entry]:
        for start in range(0, len(self.rows), 1024):
            rows = self.rows[start : start + 1024]
            yield from map(Entry, *(column.take(rows).to_pylist() for column in self._columns))


class _Index:
    """The little that stays in memory about every sample, as columns rather than objects."""

    def __init__(self, table: pa.Table) -> None:
        self._columns = [table[name].chunk(0) for name in _ENTRY_COLUMNS]
        self._ids = self._columns[0]
        self._rows_by_id = pc.sort_indices(self._ids).to_numpy()  # (samples,)
        splits = table["split"].chunk(0).dictionary_encode()
        self._rows_by_split = {
            split: np.flatnonzero(splits.indices.to_numpy() == code)
            for code, split in enumerate(splits.dictionary.to_pylist())
        }

    def entries(self, split: str) -> _Entries:
        if split not in SPLITS:
            choices = ", ".join(SPLITS)
            raise InputError(f"There is no split called {split!r}. Choose from {choices}.")
        return _Entries(self._columns, self._rows_by_split.get(split, np.empty(0, np.int64)))

    def row(self, id: str) -> int:
        at = bisect_left(self._rows_by_id, id, key=self._id)
        if at == len(self._rows_by_id) or self._id(self._rows_by_id[at]) != id:
            raise KeyError(id)
        return int(self._rows_by_id[at])

    def _id(self, row: np.integer) -> str:
        return self._ids[int(row)].as_py()


class Corpus:
    """Any sample or photo by id, in bounded memory. Safe to share between threads and to pickle.

    An unknown id raises KeyError.
    """

    ships_annotations = False
    ships_all_templates = False
    """Whether every caption came with its entities and parts of speech."""
    vector_kinds: tuple[str, ...] = ()
    vectors_fingerprint = ""
    """Vectors are no part of `fingerprint`."""

    def __init__(self, path: str | PathLike[str]) -> None:
        self.path = Path(path).absolute()
        manifest = storage.read_manifest(self.path)
        try:
            self.name: str = manifest["name"]
            self.is_generated: bool = manifest["is_generated"]
            self.fingerprint: str = manifest["fingerprint"]
            self.skipped: dict[str, int] = manifest["skipped"]
            self.notes: tuple[str, ...] = tuple(manifest["notes"])
            self.states_splits: bool = manifest.get("states_splits", True)
            self.article_count: int = manifest["tables"]["articles"]["rows"]
            self.image_count: int = manifest["tables"]["images"]["rows"]
            self._counts = {split: manifest["samples"][split] for split in SPLITS}
            self._tables = {
                table.name: ShardReader(self.path, table, manifest["tables"][table.name])
                for table in storage.TABLES
                if table.name in manifest["tables"]
            }
            self._samples = self._tables["samples"]
            if "unannotated" in manifest:
                self.ships_annotations = True
                self.ships_all_templates = not manifest["unannotated"]["captions"]
            if "vectors" in manifest:
                self.vector_kinds = tuple(manifest["vectors"]["photos"])
                self.vectors_fingerprint = manifest["vectors"]["fingerprint"]
        except (KeyError, TypeError, ValueError) as error:
            message = f"the manifest is damaged ({error!r}). Import the source again."
            raise InputError.at(self.path / storage.MANIFEST, None, message) from error

    def __reduce__(self) -> tuple[type["Corpus"], tuple[Path]]:
        return type(self), (self.path,)

    def counts(self) -> dict[str, int]:
        return dict(self._counts)

    def index(self, split: str) -> Sequence[Entry]:
        """The split's entries in stored order. Reads no article and no image."""
        return self._index.entries(split)

    def entries(self) -> list[Entry]:
        return [entry for split in SPLITS for entry in self.index(split)]

    def sample(self, id: str) -> Sample:
        return self._sample_of(self._row(id))

    def samples(self, split: str) -> Iterator[Sample]:
        rows = self._index.entries(split).rows
        return (self._sample_of(self._samples.row(int(row))) for row in rows)

    def image(self, id: str) -> Image.Image:
        """The whole frame, in RGB."""
        stored = self._tables["images"].row(self._row(id)["image_row"])
        image = Image.open(io.BytesIO(stored["bytes"]), formats=("JPEG", "PNG")).convert("RGB")
        image.info = {}  # an older corpus holds metadata, and Pillow would save some of it again
        return image

    def is_cropped(self, id: str) -> bool:
        """As `sample(id).image_is_cropped`, with no article read."""
        return self._row(id)["image_is_cropped"]

    def caption_annotation(self, id: str) -> Annotation:
        if not self.ships_annotations:
            return Annotation()
        row = self._tables["caption_annotations"].row(self._index.row(id))
        return Annotation(_spans(row["entities"]), _spans(row["parts_of_speech"]))

    def article_entities(self, id: str) -> dict[str, tuple[Span, ...]]:
        """The entities shipped for the sample's headline and paragraphs, by their text."""
        if not self.ships_annotations:
            return {}
        row = self._row(id)["article_row"]
        article = self._tables["articles"].row(row)
        texts = [article["headline"], *article["paragraphs"]]
        entities = self._tables["article_annotations"].row(row)["entities"]
        sections = zip(texts, map(_spans, entities), strict=True)
        return {text: spans for text, spans in sections if spans is not None}

    def vectors(self, id: str, kind: str) -> np.ndarray | None:
        """(count, width) for the photo's faces or objects, or None if no photo has that kind."""
        if kind not in self.vector_kinds:
            return None
        row = self._tables["vector_rows"].row(self._row(id)["image_row"])[kind]
        if row is None:
            return np.empty((0, 0), storage.VECTOR_DTYPE)
        stored = self._tables["vectors"].row(row)
        return np.frombuffer(stored["values"], storage.VECTOR_DTYPE).reshape(stored["count"], -1)

    @cached_property
    def supplies_boxes(self) -> bool:
        """Whether every sample came with its people's boxes, so that no detector is needed."""
        return self._samples.columns(["boxes"])["boxes"].null_count == 0

    @cached_property
    def _index(self) -> _Index:
        return _Index(self._samples.columns([*_ENTRY_COLUMNS, "split"]))

    @cached_property
    def _row(self) -> Callable[[str], Row]:
        """A sample's text and photo are asked for one after the other."""
        return lru_cache(_RECENT_ROWS)(lambda id: self._samples.row(self._index.row(id)))

    def _sample_of(self, row: Row) -> Sample:
        article = self._tables["articles"].row(row["article_row"])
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


def _spans(stored: list[Row] | None) -> tuple[Span, ...] | None:
    if stored is None:
        return None
    return tuple((span["start"], span["end"], span["label"]) for span in stored)
