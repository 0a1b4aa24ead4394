"""The little that stays in memory about every sample, as columns rather than objects."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import overload

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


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
