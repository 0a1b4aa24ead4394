"""`cutline import` and `cutline stats`."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from cutline.corpus.importing import DEFAULT_IMAGE_SIZE, ImportSummary, import_source, open_corpus

__all__ = ["CorpusStats", "ImportSummary", "corpus_stats", "import_corpus"]


@dataclass(frozen=True)
class CorpusStats:
    """What a corpus holds."""

    name: str
    is_generated: bool
    fingerprint: str
    """Equal for corpora of equal content."""
    samples: dict[str, int]
    """Photos with their captions, by split."""
    articles: int
    images: int
    """Distinct images: samples with the same pixels share one."""
    skipped: dict[str, int]
    """Records that the import left out, by reason."""


def import_corpus(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    images: str | PathLike[str] | None = None,
    format: str | None = None,
    articles: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    image_size: int = DEFAULT_IMAGE_SIZE,
) -> ImportSummary:
    """Store `source` as a corpus in `output`, a new or empty folder.

    `images` is the folder that image paths start from, by default the source's own. Each photo's
    shorter side is scaled down to `image_size` pixels.
    """
    return import_source(
        Path(source),
        Path(output),
        images=None if images is None else Path(images),
        format=format,
        articles=None if articles is None else Path(articles),
        columns=columns,
        image_size=image_size,
    )


def corpus_stats(
    corpus: str | PathLike[str], *, images: str | PathLike[str] | None = None
) -> CorpusStats:
    """Count what a stored corpus, or a source that `import_corpus` reads, holds."""
    opened = open_corpus(Path(corpus), images=None if images is None else Path(images))
    return CorpusStats(
        name=opened.name,
        is_generated=opened.is_generated,
        fingerprint=opened.fingerprint,
        samples=opened.counts(),
        articles=opened.article_count,
        images=opened.image_count,
        skipped=opened.skipped,
    )
