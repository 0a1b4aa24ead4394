"""A plot as a float, with its drawings and its data."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cutline.analysis.cells import Provenance
from cutline.analysis.result_files import as_csv
from cutline.report.exports import QUANTITY_FIELDS
from cutline.report.latex import commented, typesettable
from cutline.report.layout import in_even_groups
from cutline.report.paper.tables import GENERATED, caption, floats
from cutline.report.plots import HEADING, ROW, Panel, Plot, dot_plot, saved, styled

MOST_HEIGHT = 520
"""In points. It leaves a page room for the caption."""
MOST_DOTS = MOST_HEIGHT // (ROW + HEADING) - 1
"""Of one panel, even if each has a heading."""


def figure_files(plot: Plot, provenance: Provenance) -> dict[str, str | bytes]:
    """By path in the paper's folder. A plot with nothing in it has none."""
    name = re.sub("[^a-z0-9]+", "_", (plot.kicker or plot.title).lower()).strip("_")
    dots = [(panel, dot) for panel in plot.panels for dot in panel.dots]
    if not dots:
        return {}
    bars = "Bars are 95% intervals, uncorrected." * any(d.quantity.low is not None for _, d in dots)
    text = caption([f"{plot.title}.", plot.note, bars], provenance)
    files: dict[str, str | bytes] = {}
    bodies = []
    for number, panels in enumerate(_paged(plot.panels), 1):
        stem = f"figures/{name}{f'-{number}' * (number > 1)}"
        with styled("serif"):
            figure = dot_plot(*panels, stamp=GENERATED * provenance.is_generated)
            files |= {f"{stem}.{suffix}": saved(figure, suffix) for suffix in ("pdf", "svg")}
        bodies.append(rf"\includegraphics[width=\columnwidth]{{{stem}.pdf}}")
    needs = commented([r"Needs \usepackage{graphicx}"])
    body = floats("figure", f"fig:cutline-{name}", bodies, text)
    rows = (
        [panel.title, dot.group, dot.label, *(getattr(dot.quantity, f) for f in QUANTITY_FIELDS)]
        for panel, dot in dots
    )
    files[f"figures/{name}.tex"] = "\n".join([*needs, body])
    header = ["panel", "group", "label", *QUANTITY_FIELDS]
    return files | {f"figures/{name}.csv": as_csv(header, rows, provenance)}


def _paged(panels: Sequence[Panel]) -> list[list[Panel]]:
    """In groups that fit a page, with any that is taller cut up."""
    pages: list[list[Panel]] = []
    for panel in map(_respelt, panels):
        most = MOST_DOTS if panel.height > MOST_HEIGHT else len(panel.dots)
        for dots in in_even_groups(panel.dots, most):
            piece = replace(panel, dots=tuple(dots))
            if not pages or sum(one.height for one in (*pages[-1], piece)) > MOST_HEIGHT:
                pages.append([])
            pages[-1].append(piece)
    return pages


def _respelt(panel: Panel) -> Panel:
    """With names as the paper's tables have them, which its font can set."""
    dots = (
        replace(d, group=typesettable(d.group), label=typesettable(d.label)) for d in panel.dots
    )
    return replace(panel, title=typesettable(panel.title), dots=tuple(dots))
