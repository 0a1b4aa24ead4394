"""A result as `results.csv`: one figure a line, unrounded, and empty where undefined."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields

from cutline.analysis.result import Row, StudyResult
from cutline.corpus.store import Corpus
from cutline.report.formulas import csv_text
from cutline.runs.cells import Provenance

FORMAT_VERSION = 1


def render_csv(result: StudyResult) -> str:
    header = [field.name for field in fields(Row)]
    return as_csv(header, map(astuple, result.rows), result.provenance)


def as_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], data: Provenance | Corpus
) -> str:
    stamped = ([*row, data.is_generated, FORMAT_VERSION] for row in rows)
    return csv_text([*header, "is_generated", "format_version"], stamped, "\r\n")
