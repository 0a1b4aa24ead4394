"""Captions as a sheet for an editor, with what each says that its article does not."""

from collections.abc import Iterable

from cutline.conditions.context import whole_article
from cutline.corpus.store import Corpus
from cutline.explain.flags import IDENTITY_NOTE, unsupported
from cutline.report.spreadsheet import as_csv
from cutline.scoring.generations import Generation

COLUMNS = ("id", "article_id", "headline", "generation", "flags", "problem", "reference", "note")


def render_review(generations: Iterable[Generation], corpus: Corpus) -> str:
    def row(line: Generation) -> tuple[str | None, ...]:
        sample = corpus.sample(line.id or "")
        flags = "; ".join(unsupported(line.generation, whole_article(sample).text))
        about = sample.id, sample.article_id, sample.headline
        return *about, line.generation, flags, line.problem, sample.caption, IDENTITY_NOTE

    # Without the byte-order mark, Excel misreads accented names.
    return "\ufeff" + as_csv(COLUMNS, map(row, generations), corpus)
