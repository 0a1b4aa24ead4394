"""Whether a difference in CIDEr is spread over the photos, or carried by a few."""

import math
from collections.abc import Iterator
from itertools import cycle

import numpy as np

from cutline.analysis import roles
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Line, Quantity, Table
from cutline.analysis.gallery import SMALLEST_CHANGE
from cutline.analysis.labels import cell_label, model_label
from cutline.analysis.measures import CIDER, Measure
from cutline.analysis.wording import counted, points
from cutline.runs.cells import Cell
from cutline.scoring.statistic import share

TOP = 0.02
COLUMNS = tuple(map(Measure, ("share_better", "share_worse", "top_share", "cider_without_top")))
Spread = tuple[Quantity, Quantity, Quantity, Quantity]
"""One for each of `COLUMNS`."""


def spread(cell: Cell, baseline: Cell, scores: CellScores) -> Spread | None:
    """The top photos are those that move furthest in the direction of the whole difference."""
    effect = scores.quantity(cell, CIDER, baseline)
    if effect.value is None or effect.n < 2:
        return None
    (_, ours), (_, theirs) = scores.gain(cell, CIDER, baseline)
    ones, others = ([run.per_sample() for run in runs] for runs in (ours, theirs))
    changes = [one - other for one, other in zip(ones, cycle(others))]  # (seeds, samples)
    counts = ~np.isnan(changes[0])
    moved = []
    for sign in (1, -1):
        found = scores.bootstrap.estimate(
            [share(sign * change > SMALLEST_CHANGE, counts) for change in changes]
        )
        moved.append(Quantity(found.value, found.low, found.high, effect.n))
    mean = (np.mean(ones, axis=0) - np.mean(others, axis=0))[counts]
    ordered, top = mean[np.argsort(-np.sign(effect.value) * mean)], math.ceil(TOP * len(mean))
    # A share of a difference that may be zero would be noise.
    is_detected = effect.low is not None and effect.low * (effect.high or 0) > 0
    carried = 100 * float(ordered[:top].sum() / ordered.sum()) if is_detected else None
    rest = Quantity(float(ordered[top:].mean()), None, None, len(mean) - top)
    return moved[0], moved[1], Quantity(carried, None, None, top), rest


def on_spread(cell: Cell, baseline: Cell, scores: CellScores) -> Iterator[str]:
    if found := spread(cell, baseline, scores):
        better, worse, top, rest = found
        yield f"{better.value:.0f}% of the photos score higher, and {worse.value:.0f}% lower."
        if top.value is not None:
            yield (
                f"{top.value:.0f}% of the difference comes from {counted(top.n, 'photo')} of "
                f"{better.n:,}; on the rest it is {points(rest.value, signed=True)}."
            )


def concentration_table(scores: CellScores) -> Table:
    lines = []
    for cell in filter(roles.is_original, scores.cells):
        twin = roles.text_only_twin(cell)
        if twin in scores.files and twin and (found := spread(cell, twin, scores)):
            label = cell_label(cell, scores.cells)
            lines.append(Line(cell, model_label(cell, scores.oracles), label, found))
    note = (
        "CIDEr with the photo against none, photo by photo. The first three columns are "
        f"percentages, and a photo counts as changed beyond {SMALLEST_CHANGE:g} point. The top "
        f"{TOP:.0%} are those that move furthest in the direction of the whole difference. They "
        "are chosen after the fact, so the last two columns describe and do not test."
    )
    return Table("concentration", "How widely the gain is shared", note, COLUMNS, tuple(lines))
