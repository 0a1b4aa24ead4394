"""A plot as a float, with its drawings and its data.

Everything is placed by hand in points: matplotlib's axes would take most of the time.
"""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Affine2D

from cutline.analysis.cells import Provenance
from cutline.analysis.measures import points
from cutline.analysis.result_files import as_csv
from cutline.report.exports import QUANTITY_FIELDS
from cutline.report.latex import commented, width, wrapped
from cutline.report.latex_grid import COLUMN_WIDTH
from cutline.report.paper.tables import GENERATED, caption, floats, room_above
from cutline.report.plots import INK, MUTED, RULE, Dot, Panel, Plot

# A plot's panels, one below another in a column's width, as PDF and SVG.

WIDTH = COLUMN_WIDTH * 72 / 72.27  # a PDF's point is larger than TeX's
SIZE, LINE, AXIS, INDENT = 8, 10, 20, 6
LABEL_WIDTH, VALUE_WIDTH = 92, 30
STYLE: dict[Any, Any] = {
    "font.family": "serif",
    "font.serif": ["STIXGeneral", "Times New Roman", "Times"],  # matplotlib brings the first
    "font.size": SIZE,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "cutline",
    "text.parse_math": False,
}
METADATA = {
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
}
"""None, so that the same result gives the same file."""


def paged(panels: Sequence[Panel], room: float) -> list[list[Panel]]:
    """The panels in groups of at most that height, with any that is taller cut up."""
    pages: list[list[Panel]] = []
    for piece in (piece for panel in panels for piece in _pieces(panel, room)):
        if not pages or sum(map(_height, [*pages[-1], piece])) > room:
            pages.append([])
        pages[-1].append(piece)
    return pages


def drawn(panels: Sequence[Panel], stamp: str) -> dict[str, bytes]:
    """By file suffix. `stamp` is written across the top."""
    files = {}
    with matplotlib.rc_context():
        matplotlib.rcdefaults()  # a user's settings could crop it, or call for LaTeX
        matplotlib.rcParams.update(STYLE)
        sheet = _Sheet(LINE * bool(stamp) + sum(map(_height, panels)))
        if stamp:
            sheet.write(WIDTH - 1, LINE / 2, stamp, MUTED, "right")
        top = float(LINE * bool(stamp))
        labels = (line for panel in panels for dot in panel.dots for line in _label(dot))
        left = max(width(line, SIZE) for line in labels) + 2 * INDENT + 2
        for panel in panels:
            _draw(sheet, panel, top, left)
            top += _height(panel)
        for suffix, metadata in METADATA.items():
            sheet.figure.savefig(file := io.BytesIO(), format=suffix, metadata=metadata)
            files[suffix] = file.getvalue()
    return files


class _Sheet:
    """Measured from the top left."""

    def __init__(self, height: float) -> None:
        self.figure = Figure(figsize=(WIDTH / 72, height / 72))
        inches = Affine2D().translate(0, -height).scale(1 / 72, -1 / 72)
        self._points = inches + self.figure.dpi_scale_trans
        self._lines: dict[tuple[Any, ...], Line2D] = {}

    def write(self, x: float, y: float, text: str, colour: str = INK, align: str = "left") -> None:
        self.figure.text(x, y + SIZE / 3, text, color=colour, ha=align, transform=self._points)

    def line(self, xs: list[float], ys: list[float], colour: str, **style: Any) -> None:
        """Lines that look alike are one artist with gaps, which is quicker to draw."""
        if (look := (colour, *style.items())) not in self._lines:
            style = {"linewidth": 0.5, "solid_capstyle": "butt", **style}
            self._lines[look] = Line2D([], [], color=colour, transform=self._points, **style)
            self.figure.add_artist(self._lines[look])
        earlier_xs, earlier_ys = self._lines[look].get_data()
        self._lines[look].set_data(np.r_[earlier_xs, xs, np.nan], np.r_[earlier_ys, ys, np.nan])


def _label(dot: Dot) -> list[str]:
    return wrapped(dot.label, SIZE, LABEL_WIDTH, 3)


def _rows(panel: Panel) -> Iterator[tuple[list[str], Dot | None]]:
    """The lines of each heading, and of each dot's label."""
    yield wrapped(panel.title, SIZE, WIDTH - 2, 2), None
    for group, dots in groupby(panel.dots, lambda dot: dot.group):
        if group:
            yield wrapped(group, SIZE, WIDTH - 2, 2), None
        yield from ((_label(dot), dot) for dot in dots)


def _height(panel: Panel) -> float:
    return LINE * sum(len(lines) for lines, _ in _rows(panel)) + AXIS


def _pieces(panel: Panel, room: float) -> list[Panel]:
    if _height(panel) <= room or len(panel.dots) < 2:
        return [panel] * bool(panel.dots)
    half = len(panel.dots) // 2
    halves = (replace(panel, dots=dots) for dots in (panel.dots[:half], panel.dots[half:]))
    return [piece for one in halves for piece in _pieces(one, room)]


def _draw(sheet: _Sheet, panel: Panel, top: float, left: float) -> None:
    scores = [dot.quantity for dot in panel.dots]
    marks = [0, *(x for one in scores for x in (one.value, one.low, one.high) if x is not None)]
    low, high = min(marks), max(marks) if any(marks) else 1
    right, bottom = WIDTH - VALUE_WIDTH, top + _height(panel) - AXIS + 1

    def at(value: float) -> float:
        return left + (right - left) * (value - low) / (high - low)

    y = top + LINE / 2
    for row, (lines, dot) in enumerate(_rows(panel)):
        for number, text in enumerate(lines):
            sheet.write(
                INDENT if dot else 1, y + LINE * number, text, INK if dot or not row else MUTED
            )
        if dot:
            score = dot.quantity
            sheet.line([left, right], [y, y], RULE, zorder=0)
            if panel.is_signed:
                sheet.line([at(0)] * 2, [y - 3.5, y + 3.5], INK)
            if score.low is not None and score.high is not None:
                sheet.line([at(score.low), at(score.high)], [y, y], dot.colour, linewidth=1.4)
            if score.value is not None:
                sheet.line([at(score.value)], [y], dot.colour, marker="o", markersize=3)
            sheet.write(WIDTH - 1, y, points(score.value, signed=panel.is_signed), INK, "right")
        y += LINE * len(lines)
        if not row:
            sheet.line([0, WIDTH], [y - LINE / 2] * 2, INK)
    sheet.line([left, right], [bottom] * 2, MUTED)
    for tick in MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high):
        if low <= tick <= high:
            sheet.line([at(tick)] * 2, [bottom, bottom + 2], MUTED)
            sheet.write(at(tick), bottom + 7, f"{tick + 0:g}".replace("-", "−"), MUTED, "center")


# A plot as a float, its drawings and its data.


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
