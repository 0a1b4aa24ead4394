"""From a finished study's generations files to its result."""

from collections.abc import Sequence

from cutline.analysis.cell_scores import CellScores
from cutline.analysis.describe import achieved_rates
from cutline.analysis.exhibits import Exhibits
from cutline.analysis.facts import corpus_table, rates_table
from cutline.analysis.findings import find
from cutline.analysis.gallery import choose_gallery
from cutline.analysis.paper_tables import PAPER
from cutline.analysis.result import StudyResult
from cutline.analysis.supplement import SUMMARY, supplement
from cutline.analysis.tables import fill, rows_of
from cutline.analysis.wording import counted
from cutline.annotate.tagger import Tagger
from cutline.corpus.store import Corpus
from cutline.runs.cells import Evidence, Generations, Provenance
from cutline.scoring.uncertainty import MIN_ARTICLES
from cutline.support.errors import InputError
from cutline.support.progress import progress


def analyse(
    corpus: Corpus,
    evidence: Sequence[Evidence],
    generations: Generations,
    tagger: Tagger,
    provenance: Provenance,
    *,
    is_probe: bool = False,
) -> StudyResult:
    """Score every cell on `evidence`. Tables list the models in the order of `generations`."""
    if not evidence:
        raise InputError(f"{corpus.name} has no test photos. Put some in the split `test`.")
    if not any(generations.values()):
        raise InputError("The study has no captions to analyse. Give its preset a model.")
    scores = CellScores(evidence, generations, tagger, provenance.oracles, is_probe=is_probe)
    rates = achieved_rates(evidence)
    specs = (*PAPER, *supplement(scores.subsets.labels))
    tables = [corpus_table(evidence)]
    with progress("Resampling", len(specs)) as advance:
        for spec in specs:
            tables.append(fill(spec, scores))
            advance()
    tables = [table for table in (*tables, rates_table(rates)) if table.lines]
    parts = (part for table in tables for part in table.parts)
    return StudyResult(
        findings=find(scores, rates),
        rows=tuple(row for part in parts for row in rows_of(part, provenance)),
        provenance=provenance,
        _exhibits=Exhibits(
            primary=scores.primary,
            summary=fill(SUMMARY, scores),
            tables=tuple(tables),
            gallery=choose_gallery(evidence, tagger, scores),
            uncertainty=_uncertainty(scores, max(map(len, generations.values())), is_probe),
        ),
    )


def _uncertainty(scores: CellScores, seeds: int, is_probe: bool) -> str:
    articles = counted(scores.bootstrap.articles, "article")
    if scores.bootstrap.articles < MIN_ARTICLES:
        return f"No intervals: the test set has {articles}, and they need {MIN_ARTICLES}."
    method = f"Intervals (95%) come from resampling the test set's {articles}"
    if is_probe:
        cover = f"{method}. Seeds are the shuffles of the wrong photos, whose spread they include."
    elif seeds > 1:
        cover = (
            f"Values are means over {seeds} training seeds, or all that a cell has. {method}, "
            "and include the spread between seeds."
        )
    else:
        cover = (
            f"{method}. They cover test-set sampling only, not the luck of training: each model "
            "was trained once."
        )
    return f"{cover} A value that rests on fewer than {MIN_ARTICLES} articles gets none."
