"""The vectors of faces and objects in Transform and Tell's database dumps."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from cutline.corpus.records import Note, Vectors
from cutline.corpus.sample import FACES, OBJECTS
from cutline.corpus.vector_tables import STORED_AS
from cutline.importers.datasets.mongodump import Document


class ShippedVectors:
    """Few models read them, so those that are unusable are counted and stop no import."""

    def __init__(self) -> None:
        self._unusable: Counter[str] = Counter()

    def faces(self, photo: str, document: Document) -> Iterator[Vectors]:
        details = document.get("facenet_details")
        listed = details.get("embeddings") if isinstance(details, dict) else details
        return self._vectors(photo, FACES, listed)

    def objects(self, document: Document) -> Iterator[Vectors]:
        return self._vectors(str(document.get("_id")), OBJECTS, document.get("object_features"))

    def notes(self) -> Iterator[Note]:
        for kind, count in self._unusable.items():
            yield Note(f"Photos whose vectors of {kind} are damaged, and so have none: {count:,}.")

    def _vectors(self, photo: str, kind: str, listed: Any) -> Iterator[Vectors]:
        if listed is None or listed == []:
            return
        try:
            with np.errstate(over="ignore"):
                values = np.array(listed, np.float32).astype(STORED_AS)  # (count, width)
        except (ValueError, TypeError):
            values = np.empty(0, STORED_AS)
        if values.ndim == 2 and values.size and np.isfinite(values).all():
            yield Vectors(photo, kind, len(values), values.tobytes())
        else:
            self._unusable[kind] += 1
