"""Scores and comparisons as JSON, CSV and LaTeX. Only LaTeX is rounded."""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from cutline.report.formulas import csv_text
from cutline.report.latex import booktabs
from cutline.report.score_tables import tabulate
from cutline.scoring.result import Comparison, Contrast, Scores

FORMAT_VERSION = 1


def render_json(result: Scores | Comparison) -> str:
    if isinstance(result, Scores):
        content = asdict(result)
    else:
        content = {
            "signature": result.signature,
            "baseline": asdict(result.baseline),
            "comparisons": [
                {"file": one.scores.file, "metrics": _changes(one), "scores": asdict(one.scores)}
                for one in result.comparisons
            ],
        }
    return json.dumps({"format_version": FORMAT_VERSION} | content, indent=2) + "\n"


def render_csv(result: Scores | Comparison) -> str:
    """One metric of one system a line."""
    if isinstance(result, Scores):
        rows = [
            {"file": result.file, "metric": name, **asdict(estimate), "samples": result.samples}
            for name, estimate in result.metrics.items()
        ]
    else:
        rows = [
            {
                "file": contrast.scores.file,
                "baseline": result.baseline.file,
                "metric": name,
                "value": contrast.scores.metrics[name].value,
                "baseline_value": result.baseline.metrics[name].value,
                **change,
                "samples": result.baseline.samples,
            }
            for contrast in result.comparisons
            for name, change in _changes(contrast).items()
        ]
    return csv_text(
        [*rows[0], "signature", "format_version"],
        ([*row.values(), result.signature, FORMAT_VERSION] for row in rows),
    )


def render_latex(result: Scores | Comparison) -> str:
    table = tabulate(result)
    if isinstance(result, Scores):
        comments = [result.file, *table.notes, result.signature]
        return booktabs(table.header, list(table.groups.values()), comments=comments)
    # A table each: a column of file names beside these six would not fit a page.
    return "\n".join(
        booktabs(table.header, [rows], comments=[title, *table.notes, result.signature])
        for title, rows in table.groups.items()
    )


def _changes(contrast: Contrast) -> dict[str, dict[str, Any]]:
    return {
        name: asdict(change) | {"unadjusted_p": contrast.unadjusted_p[name]}
        for name, change in contrast.metrics.items()
    }


RENDERERS: dict[str, Callable[[Scores | Comparison], str]] = {
    "json": render_json,
    "csv": render_csv,
    "latex": render_latex,
}
