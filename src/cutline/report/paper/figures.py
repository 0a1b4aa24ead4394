"""A plot as a float, its drawings and its data."""

import re

from cutline.report.exports import QUANTITY_FIELDS
from cutline.report.figures import Plot
from cutline.report.latex import commented
from cutline.report.latex_grid import COLUMN_WIDTH
from cutline.report.paper.drawing import LINE, drawn, paged
from cutline.report.paper.floats import GENERATED, caption, floats, room_above
from cutline.report.spreadsheet import as_csv
from cutline.runs.cells import Provenance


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
    for number, panels in enumerate(paged(plot.panels, room_above(text, COLUMN_WIDTH) - LINE), 1):
        stem = f"figures/{name}{f'-{number}' * (number > 1)}"
        for suffix, content in drawn(panels, GENERATED * provenance.is_generated).items():
            files[f"{stem}.{suffix}"] = content
        bodies.append(rf"\includegraphics[width=\columnwidth]{{{stem}.pdf}}")
    needs = commented([r"Needs \usepackage{graphicx}"])
    body = floats("figure", f"fig:cutline-{name}", bodies, text)
    rows = (
        [panel.title, dot.group, dot.label, *(getattr(dot.quantity, f) for f in QUANTITY_FIELDS)]
        for panel, dot in dots
    )
    return files | {
        f"figures/{name}.tex": "\n".join([*needs, body]),
        f"figures/{name}.csv": as_csv(
            ["panel", "group", "label", *QUANTITY_FIELDS], rows, provenance
        ),
    }
