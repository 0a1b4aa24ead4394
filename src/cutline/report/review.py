"""Captions as a sheet for an editor, with what each says that its article does not."""

from collections.abc import Iterable

from cutline.conditions.context import whole_article
from cutline.corpus.store import Corpus
from cutline.editorial.flags import IDENTITY_NOTE, unsupported
from cutline.report.spreadsheet import as_csv
from cutline.scoring.generations import ERROR, Generation

COLUMNS = ("photo", "headline", "generation", "flags", "problem", "reference", "note", "id")


def render_review(ids: Iterable[str], generations: Iterable[Generation], corpus: Corpus) -> str:
    """A row for each of `ids`, in the order of their photos' names."""
    written = {line.id: line for line in generations}

    def row(id: str) -> tuple[str | None, ...]:
        sample, line = corpus.sample(id), written.get(id)
        caption, problem = (line.generation, line.problem) if line else ("", ERROR)
        flags = "; ".join(unsupported(caption, whole_article(sample).text))
        about = sample.image_name, sample.headline
        return *about, caption, flags, problem, sample.caption, IDENTITY_NOTE, id

    rows = sorted(map(row, ids), key=lambda cells: cells[0] or "")
    # Without the byte-order mark, Excel misreads accented names.
    return "\ufeff" + as_csv(COLUMNS, rows, corpus)
