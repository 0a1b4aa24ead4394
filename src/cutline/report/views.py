"""The views that a study leaves in its run folder."""

from pathlib import Path

from cutline.analysis.result import StudyResult
from cutline.analysis.result_files import render_csv, write_result
from cutline.analysis.run_folder import PAPER, RESULT, ROWS
from cutline.core.files import write_text
from cutline.data.corpus import Corpus
from cutline.report.exports import export_tables
from cutline.report.page import render_page
from cutline.report.paper.folder import write_paper


def write_views(result: StudyResult, corpus: Corpus, folder: Path) -> None:
    write_result(folder / RESULT, result)  # first, so that rows without it are an older run's
    write_text(folder / ROWS, render_csv(result))
    for name, text in export_tables(result):
        write_text(folder / "tables" / name, text)
    write_text(folder / "report.html", render_page(result, corpus))
    write_paper(result, folder / PAPER)
