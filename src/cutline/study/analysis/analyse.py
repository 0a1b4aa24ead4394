"""From a finished study's generations files to its result."""

from collections.abc import Sequence

from cutline.annotate.tagger import Tagger
from cutline.corpus.store import Corpus
from cutline.scoring.uncertainty import MIN_ARTICLES
from cutline.study.analysis.catalogue import SUMMARY, TABLES
from cutline.study.analysis.exhibits import Exhibits
from cutline.study.analysis.findings import find
from cutline.study.analysis.gallery import choose_gallery
from cutline.study.analysis.scores import Scores
from cutline.study.analysis.tables import fill, rows_of
from cutline.study.analysis.wording import counted
from cutline.study.cells import Evidence, Generations, Provenance
from cutline.study.result import StudyResult
from cutline.support.errors import InputError


def analyse(
    corpus: Corpus,
    evidence: Sequence[Evidence],
    generations: Generations,
    tagger: Tagger,
    provenance: Provenance,
) -> StudyResult:
    """Score every cell on `evidence`. Tables list the cells in the order of `generations`."""
    if not evidence:
        raise InputError(f"{corpus.name} has no test photos. Put some in the split `test`.")
    if not any(generations.values()):
        raise InputError("The study has no captions to analyse. Give its preset a model.")
    # A same-article swap covers only some samples, which these tables cannot pair.
    generations = {c: f for c, f in generations.items() if c.condition != "same_article_swap"}
    scores = Scores(evidence, generations, tagger)
    tables = tuple(table for spec in TABLES if (table := fill(spec, scores)).lines)
    return StudyResult(
        findings=find(scores),
        rows=tuple(row for table in tables for row in rows_of(table, provenance.dataset)),
        provenance=provenance,
        _exhibits=Exhibits(
            summary=fill(SUMMARY, scores),
            tables=tables,
            gallery=choose_gallery(evidence, generations, tagger, scores),
            uncertainty=_uncertainty(scores, max(map(len, generations.values()))),
        ),
    )


def _uncertainty(scores: Scores, seeds: int) -> str:
    articles = counted(scores.bootstrap.articles, "article")
    if scores.bootstrap.articles < MIN_ARTICLES:
        return f"No intervals: the test set has {articles}, and they need {MIN_ARTICLES}."
    method = f"Intervals (95%) come from resampling the test set's {articles}"
    if seeds > 1:
        cover = (
            f"Values are means over {seeds} training seeds. {method}, and include the spread "
            "between seeds."
        )
    else:
        cover = (
            f"{method}. They cover test-set sampling only, not the luck of training: each model "
            "was trained once."
        )
    return f"{cover} A value that rests on fewer than {MIN_ARTICLES} articles gets none."
