"""The two tables of a corpus whose source ships entities and parts of speech."""

import hashlib
import json
from pathlib import Path
from typing import Any

from cutline.corpus.layout import ARTICLE_ANNOTATIONS, CAPTION_ANNOTATIONS
from cutline.corpus.records import Article, Record
from cutline.corpus.sample import Annotation, Span
from cutline.corpus.shards import Layout, Row, ShardReader, ShardWriter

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
