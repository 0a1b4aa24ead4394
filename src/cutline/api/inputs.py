"""Paths and corpora as callers give them."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from cutline.conditions.source import Subset
from cutline.corpus.store import Corpus
from cutline.importers.importing import open_corpus

AnyPath = str | PathLike[str]


def as_path(path: AnyPath) -> Path:
    return Path(path).expanduser()


def open_source(corpus: AnyPath, images: AnyPath | None, *, needs_captions: bool = True) -> Corpus:
    folder = as_path(images) if images else None
    return open_corpus(as_path(corpus), images=folder, needs_captions=needs_captions)


def open_subset(
    corpus: AnyPath, images: AnyPath | None, limit: int | None, splits: Iterable[str]
) -> Subset:
    """The photos that a job will use. None of `splits` may be empty."""
    subset = Subset(open_source(corpus, images), limit)
    subset.require(splits)
    return subset
