"""A result as `results.csv`: one figure a line, unrounded, and empty where undefined."""

import csv
import io
from dataclasses import astuple, fields

from cutline.study.result import Row, StudyResult

FORMAT_VERSION = 1
FORMULA_STARTS = ("=", "+", "-", "@")


def render_csv(result: StudyResult) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*(field.name for field in fields(Row)), "is_generated", "format_version"])
    constants = [result.provenance.is_generated, FORMAT_VERSION]
    writer.writerows([*map(_inert, astuple(row)), *constants] for row in result.rows)
    return text.getvalue()


def _inert(value: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value
