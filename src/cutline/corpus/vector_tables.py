"""The tables of a corpus whose source ships vectors of faces and objects."""

import hashlib
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from cutline.corpus.layout import VECTOR_ROWS, VECTORS
from cutline.corpus.records import Vectors
from cutline.corpus.sample import FACES, OBJECTS
from cutline.corpus.shards import ShardReader, ShardWriter

STORED_AS = np.dtype("<f2")  # frozen features are rounded to 16 bits in any case


class VectorWriter:
    """Vectors go to disk as they come, before or after their photo. Only row numbers are held.

    They have a fingerprint of their own, so that a model that reads none is not trained again.
    """

    def __init__(self, folder: Path) -> None:
        self.writers: list[ShardWriter] = []
        self._folder = folder
        self._rows: dict[str, dict[str, int]] = defaultdict(dict)
        self._names: dict[int, str] = {}
        self._photos = dict.fromkeys((FACES, OBJECTS), 0)
        self._content = hashlib.sha256()

    def add(self, vectors: Vectors) -> None:
        if not self.writers:
            self.writers = [ShardWriter(self._folder, table) for table in (VECTORS, VECTOR_ROWS)]
        if vectors.photo not in self._rows[vectors.kind]:
            row = {"count": vectors.count, "values": vectors.values}
            self._rows[vectors.kind][vectors.photo] = self.writers[0].append(row)
            self._content.update(ascii(vectors).encode())

    def name_image(self, row: int, name: str | None) -> None:
        if name is not None:
            self._names.setdefault(row, name)

    def finish(self, images: int) -> dict[str, Any]:
        """What the manifest says of them: how many photos have each kind."""
        for image in range(images if self.writers else 0):
            name = self._names.get(image, "")
            row = {kind: self._rows[kind].get(name) for kind in self._photos}
            self.writers[1].append(row)
            self._content.update(ascii(row).encode())
            for kind, found in row.items():
                self._photos[kind] += found is not None
        photos = {kind: count for kind, count in self._photos.items() if count}
        about = {"photos": photos, "fingerprint": self._content.hexdigest()[:16]}
        return {"vectors": about} if photos else {}


class VectorReader:
    def __init__(self, corpus: Path, manifest: dict[str, Any]) -> None:
        self.kinds = tuple(manifest["vectors"]["photos"])
        self.fingerprint: str = manifest["vectors"]["fingerprint"]
        self._vectors, self._rows = (
            ShardReader(corpus, table, manifest["tables"][table.name])
            for table in (VECTORS, VECTOR_ROWS)
        )

    def of_image(self, image_row: int, kind: str) -> np.ndarray:  # (count, width)
        if (row := self._rows.row(image_row)[kind]) is None:
            return np.empty((0, 0), STORED_AS)
        stored = self._vectors.row(row)
        return np.frombuffer(stored["values"], STORED_AS).reshape(stored["count"], -1)
