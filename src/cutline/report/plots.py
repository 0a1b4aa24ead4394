"""Dots with intervals, and loss curves, as small SVG panels that stay readable on a phone."""

import io
from dataclasses import dataclass
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cutline.analysis.exhibits import Quantity
from cutline.analysis.result import Finding
from cutline.analysis.wording import points
from cutline.runs.cells import Curves
from cutline.support.printable import one_line

INK, MUTED, RULE, BLUE, RED = "#1c1b19", "#67635c", "#e0dcd3", "#17629b", "#b5401f"
PAPER = "#fdfcf9"
VERDICT_COLOURS = {"helps": BLUE, "harms": RED}
WIDTH_INCHES = 3.4
ROW_INCHES = 0.42
HEADING_ROWS = 0.7
LONGEST_LABEL = 44
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["Helvetica Neue", "Arial", "Liberation Sans", "DejaVu Sans"],
    "font.size": 10,
    "svg.fonttype": "none",
    "svg.hashsalt": "cutline",  # the same result gives the same file
    "text.parse_math": False,
    "text.usetex": False,
}


@dataclass(frozen=True)
class Dot:
    group: str
    """Heads its dots, where a panel has several groups."""
    label: str
    quantity: Quantity
    colour: str


@dataclass(frozen=True)
class Panel:
    title: str
    dots: tuple[Dot, ...]
    is_signed: bool


def dot_plot(panel: Panel) -> bytes:
    """A labelled dot for each quantity, on an axis that includes zero."""
    is_grouped = len({dot.group for dot in panel.dots}) > 1
    headings, places, y = {}, [], 0.0
    for dot in panel.dots:
        if is_grouped and dot.group not in headings:
            headings[dot.group], y = y - 0.1, y + HEADING_ROWS
        places.append(y)
        y += 1
    with matplotlib.rc_context(STYLE):
        figure, axes = _canvas(ROW_INCHES * y, margin=0.04)
        write = partial(axes.text, transform=axes.get_yaxis_transform())
        for heading, place in headings.items():
            write(0, place, _fitted(heading), color=INK, weight="bold")
        marks = [0.0]
        for dot, place in zip(panel.dots, places, strict=True):
            score = dot.quantity
            axes.axhline(place, color=RULE, linewidth=0.8, zorder=0)
            if panel.is_signed:
                axes.plot([0, 0], [place - 0.17, place + 0.17], color=INK, linewidth=0.8)
            write(0, place - 0.26, _fitted(dot.label), color=INK, size=9)
            value = points(score.value, signed=panel.is_signed)
            write(1, place - 0.26, value, ha="right", color=dot.colour, weight="bold")
            _dot(axes, place, score.value, score.low, score.high, dot.colour)
            marks += [mark for mark in (score.value, score.low, score.high) if mark is not None]
        slack = 0.04 * (max(marks) - min(marks)) or 1
        start = min(marks) - slack if panel.is_signed else 0
        axes.set(xlim=(start, max(marks) + slack), ylim=(y - 0.65, -0.7))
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


def loss_plot(curves: Curves) -> bytes:
    """Training and validation loss by step, for each seed, with a dot on the weights kept."""
    with matplotlib.rc_context(STYLE):
        figure, axes = _canvas(1.3, margin=0.11)
        for points_of_seed in curves.seeds:
            steps, training, validation = zip(*points_of_seed, strict=True)
            # A single validation would leave no line to see.
            axes.plot(steps, training, "--" if len(steps) > 1 else "_", color=MUTED, linewidth=1)
            axes.plot(steps, validation, color=BLUE, linewidth=1.4)
            loss, step = min(zip(validation, steps, strict=True))
            _dot(axes, loss, step, None, None, BLUE)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
        axes.grid(axis="y", color=RULE)
        axes.tick_params(axis="y", length=0)
        axes.set_position((0.11, 0.19, 0.84, 0.75))  # leaves room for the top label
        axes.margins(y=0.1)
        axes.set_xlim(left=0)
        return _svg(figure)


def on_paper(svg: bytes) -> bytes:
    """With a ground of its own, since a browser may darken the page and leave its images alone."""
    start = svg.index(b">", svg.index(b"<svg")) + 1
    return svg[:start] + f'<rect width="100%" height="100%" fill="{PAPER}"/>'.encode() + svg[start:]


def _fitted(label: str) -> str:
    text = one_line(label).translate(dict.fromkeys([0xFFFE, 0xFFFF]))  # which XML forbids
    return text if len(text) <= LONGEST_LABEL else "…" + text[1 - LONGEST_LABEL :]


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
        axes.plot(value, y, "o", color=colour, markersize=6, clip_on=False, zorder=5)


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    blank = dict.fromkeys(["Creator", "Date", "Format", "Type"])
    figure.savefig(file, format="svg", transparent=True, metadata=blank)
    return file.getvalue()
