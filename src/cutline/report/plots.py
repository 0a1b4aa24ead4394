"""Which parts of a result are plotted, and their drawings."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cutline.analysis import labels, measures
from cutline.analysis.cells import FLOOR, RANDOM, Cell, Curves
from cutline.analysis.labels import ENCODER_NAMES, cell_label
from cutline.analysis.measures import PART_NAMES, Measure, capitalised, points
from cutline.analysis.result import Exhibits, Finding, Line, Quantity, Table
from cutline.analysis.verdicts import verdict
from cutline.conditions.registry import CONDITIONS
from cutline.core.display import one_line
from cutline.report.glossary import entity_kind

# Dots with intervals, and loss curves, as small SVG panels that stay readable on a phone.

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


# Which parts of a result's tables are plotted.

PROBED = (measures.CIDER, measures.NAMES_IN_CONTEXT, measures.PLACES)
PLOTTED_LABELS = 8


@dataclass(frozen=True)
class Plot:
    kicker: str
    title: str
    note: str
    panels: tuple[Panel, ...]


def plots_of(exhibits: Exhibits) -> Iterator[Plot]:
    tables = {table.key: table for table in exhibits.tables}
    if exhibits.shaded and exhibits.primary:
        yield from _likelihoods(exhibits.tables, exhibits.primary)
        return
    if exhibits.summary.lines and exhibits.has_captions:
        yield _scores(exhibits.summary, "")
    if exhibits.primary and "probes" in tables:
        yield from _gains(tables, exhibits.primary)
    for key, table in tables.items():
        if key.startswith("F"):
            yield _scores(table, f"Figure {key[1:]}")


def fit_title(curves: Curves) -> str:
    """Its name, which ends in the keys of an encoder and a condition, in words."""
    model, _, condition = curves.name.rpartition(", ")
    if condition not in CONDITIONS:
        return curves.name
    words = [CONDITIONS[condition].label] * (condition != "original")
    if not condition.startswith(RANDOM) or ", " + RANDOM in model:  # else the two keys are one
        model, _, vision = model.rpartition(", ")
        encoder = vision.removeprefix(RANDOM)
        words.insert(0, "no photo" if vision == "none" else ENCODER_NAMES.get(encoder, encoder))
    return ", ".join([model, *words])


def _scores(table: Table, kicker: str) -> Plot:
    panels = (
        Panel(
            capitalised(measure.name),
            tuple(
                Dot(line.model, line.label, score, _colour(line.cell))
                for line, score in _column(table, table.lines, measure)
            ),
            is_signed=False,
        )
        for measure in table.columns
    )
    return Plot(kicker, table.title, table.note, tuple(panels))


def _gains(tables: dict[str, Table], primary: Cell) -> Iterator[Plot]:
    gains = tables["probes"].differences[0]
    lines = [line for line in gains.lines if labels.under(line.cell, "original") == primary]
    cells, model = [line.cell for line in lines], lines[0].model
    if len(lines) > 1:
        panels = tuple(
            _signed(
                capitalised(measure.name),
                [
                    (cell_label(line.cell, cells).removesuffix(", photo"), gain)
                    for line, gain in _column(gains, lines, measure)
                ],
            )
            for measure in PROBED
        )
        note = (
            f"{model}'s gain over its text-only twin, which reads the same text. A tick marks "
            "zero, and a grey dot's interval includes it."
        )
        yield Plot("", "What is left of the gain under each probe", note, panels)
    if "labels" in tables:
        by_label = tables["labels"].differences[0]
        line = next(line for line in by_label.lines if line.cell == primary)
        dots = [
            (f"{entity_kind(measure.name)} (n = {gain.n:,})", gain)
            for measure, gain in zip(by_label.columns, line.quantities, strict=True)
            if gain
        ]
        note = f"{model} with the photo against none, for the references' most frequent kinds."
        panel = _signed("Gain in recall", dots[:PLOTTED_LABELS])
        yield Plot("", "Which entities gain", note, (panel,))


def _likelihoods(tables: Sequence[Table], primary: Cell) -> Iterator[Plot]:
    by_metric = {table.columns[0].metric: table for table in tables}
    lines = {
        line.cell.condition: line
        for line in by_metric["log_prob_benefit"].lines
        if labels.under(line.cell, "original") == primary
    }
    gains = [(line.label.removesuffix(", photo"), line.quantities[0]) for line in lines.values()]
    for line in by_metric["log_prob_harm"].lines if "log_prob_harm" in by_metric else ():
        if labels.under(line.cell, "original") == primary and (harm := line.quantities[0]):
            value, low, high = (x and -x for x in (harm.value, harm.high, harm.low))
            gains.append((line.label, replace(harm, value=value, low=low, high=high)))
    note = (
        "In nats a caption, over the same model with the same text and no photo: +0.7 is twice as "
        "likely. A tick marks zero, and a grey dot's interval includes it."
    )
    yield Plot("", "The gain under each condition", note, (_signed("Whole caption", gains),))
    panels = tuple(
        _signed(
            line.label.removesuffix(", photo"),
            zip(map(capitalised, PART_NAMES.values()), line.quantities[1:], strict=True),
        )
        for name, line in lines.items()
        if not CONDITIONS[name].needs_vision
    )
    yield Plot("", "Which words gain", "The same gain, divided among a caption's words.", panels)


def _column(table: Table, lines: Sequence[Line], measure: Measure) -> list[tuple[Line, Quantity]]:
    column = table.columns.index(measure)
    return [(line, quantity) for line in lines if (quantity := line.quantities[column])]


def _signed(title: str, gains: Iterable[tuple[str, Quantity | None]]) -> Panel:
    dots = (
        Dot("", name, gain, VERDICT_COLOURS.get(verdict(gain), MUTED))
        for name, gain in gains
        if gain
    )
    return Panel(title, tuple(dots), is_signed=True)


def _colour(cell: Cell) -> str:
    if cell.model == FLOOR:
        return MUTED
    if cell.vision == "none":
        return INK
    return RED if cell.condition == "incongruent" else BLUE
