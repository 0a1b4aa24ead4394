"""The views that a study leaves in its run folder."""

from pathlib import Path

from cutline.analysis.result import StudyResult
from cutline.corpus.store import Corpus
from cutline.report.exports import export_tables
from cutline.report.page import render_page
from cutline.report.spreadsheet import render_csv
from cutline.support.files import write_text


def write_views(result: StudyResult, corpus: Corpus, folder: Path) -> None:
    write_text(folder / "results.csv", render_csv(result))
    for name, text in export_tables(result):
        write_text(folder / "tables" / name, text)
    write_text(folder / "report.html", render_page(result, corpus))
