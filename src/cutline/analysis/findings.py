"""The study's questions, each answered in sentences computed from a paired comparison."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle
from typing import get_args

import numpy as np

from cutline.analysis import labels, likelihood, measures, questions, verdicts
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.cells import FLOOR, Cell
from cutline.analysis.corpus_tables import AchievedRates
from cutline.analysis.gallery import SMALLEST_CHANGE
from cutline.analysis.labels import model_label
from cutline.analysis.measures import CIDER, Measure, points
from cutline.analysis.questions import OVER_FLOOR, QUESTIONS, shown
from cutline.analysis.result import Finding, Quantity, Role, Table
from cutline.analysis.verdicts import (
    Correction,
    Observation,
    answer,
    answerable,
    briefly,
    full_name,
    observe,
    sides,
    verdict,
    which_encoder,
)
from cutline.core.display import counted
from cutline.metrics.statistic import share
from cutline.metrics.uncertainty import holm

TOP = 0.02
COLUMNS = tuple(map(Measure, ("share_better", "share_worse", "top_share", "cider_without_top")))
Spread = tuple[Quantity, Quantity, Quantity, Quantity]
"""One for each of `COLUMNS`."""
NOT_A_WRITER = (
    "This model writes by choosing a sentence of the article. No other finding rests on that."
)


def find(scores: CellScores, rates: AchievedRates) -> tuple[Finding, ...]:
    """Answer every question whose cells were run, model by model."""
    mains = {cell.model: cell for cell in labels.main_cells(scores.cells)}
    subjects = {cell.model: cell for cell in scores.primaries}
    subjects = mains | subjects if scores.design.is_outside else subjects
    found: list[Finding] = []
    for number, cell in enumerate(subjects.values() or list(mains.values())[:1]):
        asked: list[Observation] = []
        if cell in scores.primaries and scores.design.folds:
            found += likelihood.cross_validated_findings(cell, scores, rates)
        elif cell in scores.primaries:
            asked += _about_the_photo(cell, scores, rates)
        if scores.design.is_outside or not number:
            asked += _against_the_floor(cell, scores)
        for one in sorted(asked, key=lambda one: get_args(Role).index(one.question.role)):
            family = Correction.for_family(one.effect, questions.FAMILY)
            found.append(answer(one, family if one.question.role == "question" else None))
    if scores.design.is_outside and mains:
        found += _against_the_first(list(mains.values()), scores)
    return tuple(found)


def _against_the_first(cells: Sequence[Cell], scores: CellScores) -> Iterator[Finding]:
    asked, first = [], cells[0]
    for cell in cells[1:]:
        ours, theirs = (points(scores.quantity(one, CIDER).value) for one in (cell, first))
        observed = Observation(
            cell.model,
            questions.over_baseline(cell.model, first.model),
            scores.quantity(cell, CIDER, first),
            f"{full_name(cell, scores)} scores {ours} {CIDER.name}, and "
            f"{full_name(first, scores)} {theirs}",
            [*_on_spread(cell, first, scores), *verdicts.on_lead(cell, first, scores)],
            caveat=_one_seed(scores, cell, first),
        )
        asked.append(observed)
    reason = f"for {len(asked)} comparisons" * (len(asked) > 1)
    return map(answer, asked, (Correction(p, reason) for p in holm([a.effect.p for a in asked])))


def _about_the_photo(
    primary: Cell, scores: CellScores, rates: AchievedRates
) -> Iterator[Observation]:
    model = model_label(primary, scores.oracles) + which_encoder(primary, scores)
    for question in answerable(QUESTIONS, primary, scores):
        measure, (cell, baseline) = question.measure, sides(question, primary, scores)
        said = list(verdicts.on_question(question, primary, scores, rates))
        if measure == CIDER:
            said[:0] = _on_spread(cell, baseline, scores)
        if question.key == "words":
            # The headline says which entities gain more only as far as a test of that shows.
            outside = scores.gain(cell, measures.ENTITIES_OUT_OF_CONTEXT, baseline)
            lead = scores.contrast(scores.gain(cell, measure, baseline), outside)
            question = replace(question, helps=questions.WORDS_HELPED[verdict(lead)])
            if lead.value is not None:
                said += [f"The gain in context minus the gain out of context is {briefly(lead)}."]
        ours, theirs = (points(scores.quantity(one, measure).value) for one in (cell, baseline))
        yield replace(
            observe(question, primary, scores),
            scores=f"For {model}, {measure.name} is {ours} {shown(question.subject)} and {theirs} "
            f"{shown(question.baseline)}",
            remarks=said,
            caveat=_one_seed(scores, cell, baseline),
        )


def _against_the_floor(cell: Cell, scores: CellScores) -> Iterator[Observation]:
    models = [cell for cell in scores.cells if cell.model != FLOOR and labels.is_original(cell)]
    floor, measure = Cell(FLOOR), OVER_FLOOR.measure
    if scores.design.is_outside:  # each has a finding of its own
        models = [other for other in models if other.model == cell.model]
    if floor in scores.cells:
        ours, theirs = (points(scores.quantity(one, measure).value) for one in (cell, floor))
        yield Observation(
            cell.model,
            OVER_FLOOR,
            scores.quantity(cell, measure, floor),
            f"{full_name(cell, scores)} scores {ours} {measure.name}, and the floor, which copies "
            f"the first sentence of the paragraph before the photo, scores {theirs}",
            [NOT_A_WRITER] * bool(scores.design.folds)
            or [*_on_spread(cell, floor, scores), *verdicts.on_floor(cell, models, scores)],
            caveat=_one_seed(scores, cell),
        )


def _one_seed(scores: CellScores, *cells: Cell) -> str:
    """A probe is about one model as it is, so no luck of training bears on it.

    A mixture's training draws nothing but its folds.
    """
    is_once = not (scores.design.is_probe or scores.design.folds) and scores.seeds(*cells) == 1
    return "one training seed" * is_once


def _spread(cell: Cell, baseline: Cell, scores: CellScores) -> Spread | None:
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


def _on_spread(cell: Cell, baseline: Cell, scores: CellScores) -> Iterator[str]:
    if found := _spread(cell, baseline, scores):
        better, worse, top, rest = found
        yield f"{better.value:.0f}% of the photos score higher, and {worse.value:.0f}% lower."
        if top.value is not None:
            yield (
                f"{top.value:.0f}% of the difference comes from {counted(top.n, 'photo')} of "
                f"{better.n:,}; on the rest it is {points(rest.value, signed=True)}."
            )


def concentration_table(scores: CellScores) -> Table:
    twins = {cell: labels.text_only_twin(cell) for cell in scores.cells if labels.is_original(cell)}
    lines = tuple(
        scores.table_line(cell, found)
        for cell, twin in twins.items()
        if twin in scores.files and (found := _spread(cell, twin, scores))
    )
    note = (
        "CIDEr with the photo against none, photo by photo. The first three columns are "
        f"percentages, and a photo counts as changed beyond {SMALLEST_CHANGE:g} point. The top "
        f"{TOP:.0%} are those that move furthest in the direction of the whole difference. They "
        "are chosen after the fact, so the last two columns describe and do not test."
    )
    return Table("concentration", "How widely the gain is shared", note, COLUMNS, lines)
