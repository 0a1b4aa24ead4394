"""`cutline stats`."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from cutline.api.inputs import AnyPath, open_subset
from cutline.corpus.leaks import find_leaks
from cutline.scoring.uncertainty import Estimate
from cutline.study.corpus_measures import measure_corpus
from cutline.study.preset import load_preset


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
    measures: dict[str, Estimate]
    """The paper's Table 1, article length and the captions' share of entity words."""
    measured: dict[str, int]
    """The photos behind `measures`, by split."""
    tagger: str | None
    warnings: tuple[str, ...]


def corpus_stats(
    corpus: AnyPath,
    *,
    images: AnyPath | None = None,
    preset: AnyPath = "cpu",
    limit: int | None = 300,
    counts_only: bool = False,
    on_counts: Callable[[CorpusStats], object] | None = None,
) -> CorpusStats:
    """Count a corpus, check it for leaks, and measure at most `limit` of its test photos.

    `preset` gives the context, tagger and detector. With no test split, the largest is measured.
    `on_counts` is given the counts as soon as they are known, since the rest takes time.
    """
    settings = load_preset(str(preset))
    subset = open_subset(corpus, images, limit, ())
    opened, counts = subset.corpus, subset.corpus.counts()
    counted = CorpusStats(
        name=opened.name,
        is_generated=opened.is_generated,
        fingerprint=opened.fingerprint,
        samples=counts,
        articles=opened.article_count,
        images=opened.image_count,
        skipped=opened.skipped,
        measures={},
        measured={},
        tagger=None,
        warnings=(),
    )
    if on_counts:
        on_counts(counted)
    if counts_only:
        return counted
    split = "test" if counts["test"] else max(counts, key=counts.__getitem__)
    measures, tagger = measure_corpus(subset, split, settings)
    return replace(
        counted,
        measures=measures,
        measured={split: len(subset.entries[split])} if measures else {},
        tagger=tagger,
        warnings=tuple(find_leaks(opened).warnings()),
    )
