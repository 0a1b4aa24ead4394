"""Dots with intervals, as small SVG panels that stay readable on a phone."""

import io
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cutline.study.analysis.exhibits import Table
from cutline.study.analysis.wording import points
from cutline.study.cells import FLOOR, Cell
from cutline.study.result import Finding

INK, MUTED, RULE, BLUE, RED = "#1c1b19", "#67635c", "#e0dcd3", "#17629b", "#b5401f"
VERDICT_COLOURS = {"helps": BLUE, "harms": RED}
WIDTH_INCHES = 3.4
LONGEST_LABEL = 40
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "cutline",  # the same result gives the same file
    "text.parse_math": False,
    "text.usetex": False,
}


def scores_panel(table: Table, column: int) -> bytes:
    """One column of a table: a labelled dot for each cell, on an axis that starts at zero."""
    rows = len(table.lines)
    with matplotlib.rc_context(STYLE):
        figure, axes = _canvas(0.5 * rows, margin=0.03)
        across = axes.get_yaxis_transform()
        reach = 0.0
        for y, line in enumerate(table.lines):
            score, colour = line.quantities[column], _colour(line.cell)
            label = line.label
            if len(label) > LONGEST_LABEL:
                label = "…" + label[1 - LONGEST_LABEL :]
            axes.axhline(y, color=RULE, linewidth=0.8)
            axes.text(0, y - 0.26, label, transform=across, color=INK)
            value = points(score.value)
            axes.text(1, y - 0.26, value, transform=across, ha="right", color=colour, weight="bold")
            _dot(axes, y, score.value, score.low, score.high, colour)
            reach = max(reach, score.value or 0, score.high or 0)
        axes.set(xlim=(0, 1.05 * reach or 1), ylim=(rows - 0.7, -0.7))
        return _svg(figure)


def effect_strip(finding: Finding) -> bytes:
    """A difference against zero, over a band of the effects too small to be detected."""
    with matplotlib.rc_context(STYLE):
        figure, axes = _canvas(0.4, margin=0.07)
        marks = (finding.effect, finding.low, finding.high, finding.detectable)
        reach = 1.15 * max(abs(mark or 0) for mark in marks) or 1
        if finding.detectable:
            axes.axvspan(-finding.detectable, finding.detectable, color=RULE, linewidth=0)
        axes.axvline(0, color=INK, linewidth=0.8)
        colour = VERDICT_COLOURS.get(finding.verdict, MUTED)
        _dot(axes, 0, finding.effect, finding.low, finding.high, colour)
        axes.set(xlim=(-reach, reach), ylim=(-1, 1))
        return _svg(figure)


def _colour(cell: Cell) -> str:
    if cell.model == FLOOR:
        return MUTED
    if cell.vision == "none":
        return INK
    return BLUE if cell.condition == "original" else RED


def _canvas(height_inches: float, margin: float) -> tuple[Figure, Axes]:
    ticks_inches = 0.3
    figure = Figure(figsize=(WIDTH_INCHES, height_inches + ticks_inches))
    bottom = ticks_inches / figure.get_figheight()
    axes = figure.add_axes((margin, bottom, 1 - 2 * margin, 1 - bottom))
    axes.spines[["left", "right", "top"]].set_visible(False)
    axes.spines["bottom"].set_color(MUTED)
    axes.tick_params(colors=MUTED, labelsize=9, length=3)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.set_yticks([])
    return figure, axes


def _dot(
    axes: Axes, y: float, value: float | None, low: float | None, high: float | None, colour: str
) -> None:
    if low is not None and high is not None:
        axes.plot([low, high], [y, y], color=colour, linewidth=2.5, solid_capstyle="butt")
    if value is not None:
        axes.plot(value, y, "o", color=colour, markersize=7, clip_on=False, zorder=5)


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", transparent=True, metadata=blank)
    return file.getvalue()
