"""A result as `results.csv`: one figure a line, unrounded, and empty where undefined."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import astuple, fields

from cutline.analysis.result import Row, StudyResult
from cutline.corpus.store import Corpus
from cutline.report.formulas import inert
from cutline.runs.cells import Provenance

FORMAT_VERSION = 1


def render_csv(result: StudyResult) -> str:
    header = [field.name for field in fields(Row)]
    return as_csv(header, map(astuple, result.rows), result.provenance)


def as_csv(
    header: Sequence[str], rows: Iterable[Sequence[object]], data: Provenance | Corpus
) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*header, "is_generated", "format_version"])
    writer.writerows([*map(inert, row), data.is_generated, FORMAT_VERSION] for row in rows)
    return text.getvalue()
