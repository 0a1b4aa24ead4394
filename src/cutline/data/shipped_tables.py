"""The tables of a corpus whose source ships entities, parts of speech or vectors."""

import hashlib
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from cutline.data.storage import (
    ARTICLE_ANNOTATIONS,
    CAPTION_ANNOTATIONS,
    VECTOR_ROWS,
    VECTORS,
    Layout,
    Row,
    ShardReader,
    ShardWriter,
)
from cutline.formats.records import FACES, OBJECTS, Annotation, Article, Record, Span, Vectors

# The two tables of a corpus whose source ships entities and parts of speech.

KINDS = ("entities", "parts_of_speech")


class AnnotationWriter:
    """Leaves no trace, in the folder or the fingerprint, of a source that ships nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._writers: dict[str, ShardWriter] = {}
        self._gaps = {"captions": 0, "articles": 0}
        self._content = hashlib.sha256()

    @property
    def writers(self) -> list[ShardWriter]:
        return list(self._writers.values())

    def add_caption(self, record: Record) -> None:
        if record.annotation is not None:
            row = {kind: getattr(record.annotation, kind) for kind in KINDS}
            self._gaps["captions"] += None in row.values()
            self._append(CAPTION_ANNOTATIONS, {"id": record.id} | row)

    def add_article(self, article: Article) -> None:
        if article.annotations is not None:
            row = {kind: [getattr(text, kind) for text in article.annotations] for kind in KINDS}
            self._gaps["articles"] += None in row["entities"]
            self._append(ARTICLE_ANNOTATIONS, {"article_id": article.id, **row})

    def digest(self) -> bytes:
        return self._content.digest() if self._writers else b""

    def description(self) -> dict[str, Any]:
        return {"unannotated": self._gaps} if self._writers else {}

    def _append(self, layout: Layout, row: Row) -> None:
        if layout.name not in self._writers:
            self._writers[layout.name] = ShardWriter(self._folder, layout)
        self._writers[layout.name].append(row)
        self._content.update(json.dumps(row, check_circular=False).encode())


class AnnotationReader:
    def __init__(self, corpus: Path, manifest: dict[str, Any]) -> None:
        self.has_every_caption = not manifest["unannotated"]["captions"]
        tables = manifest["tables"]
        self._captions = ShardReader(corpus, CAPTION_ANNOTATIONS, tables[CAPTION_ANNOTATIONS.name])
        # An article's parts of speech are most of the table, and no model reads them.
        self._articles = ShardReader(
            corpus, ARTICLE_ANNOTATIONS, tables[ARTICLE_ANNOTATIONS.name], ["entities"]
        )

    def caption(self, sample_row: int) -> Annotation:
        row = self._captions.row(sample_row)
        return Annotation(*(_spans(row[kind]) for kind in KINDS))

    def article_entities(self, article_row: int) -> list[tuple[Span, ...] | None]:
        """The headline's, then each paragraph's."""
        return [_spans(section) for section in self._articles.row(article_row)["entities"]]


def _spans(stored: list[Row] | None) -> tuple[Span, ...] | None:
    if stored is None:
        return None
    return tuple((span["start"], span["end"], span["label"]) for span in stored)


# The tables of a corpus whose source ships vectors of faces and objects.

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
