"""The study's questions, each answered in sentences computed from a paired comparison."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import get_args

from cutline.analysis import remarks, roles
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Quantity
from cutline.analysis.facts import AchievedRates
from cutline.analysis.labels import model_label
from cutline.analysis.measures import CIDER
from cutline.analysis.questions import (
    NO_PHOTO,
    OVER_FLOOR,
    QUESTIONS,
    Question,
    over_baseline,
    shown,
)
from cutline.analysis.remarks import cell_for, full_name, verdict, which_encoder
from cutline.analysis.result import Finding, Role
from cutline.analysis.wording import capitalised, interval, p_value, points
from cutline.runs.cells import FLOOR, Cell
from cutline.scoring.uncertainty import holm

LEVEL = 0.05


@dataclass(frozen=True)
class Observation:
    model: str
    question: Question
    effect: Quantity
    scores: str
    """The two scores, as the start of a sentence."""
    remarks: Iterable[str]
    matched_by: str | None = None
    """A control that learns nothing from the picture, and yet gains as much."""


def find(scores: CellScores, rates: AchievedRates) -> tuple[Finding, ...]:
    """Answer every question whose cells were run, model by model."""
    mains = {cell.model: cell for cell in roles.main_cells(scores.cells)}
    subjects = {cell.model: cell for cell in scores.primaries}
    subjects = mains | subjects if scores.design.is_outside else subjects
    found = list(_against_the_first(list(mains.values()), scores))
    for number, cell in enumerate(subjects.values() or list(mains.values())[:1]):
        asked = list(_about_the_photo(cell, scores, rates)) if cell in scores.primaries else []
        if scores.design.is_outside or not number:
            asked += _against_the_floor(cell, scores)
        asked.sort(key=lambda one: get_args(Role).index(one.question.role))
        tests = [one.effect.p if one.question.role == "question" else None for one in asked]
        found += map(answer, asked, holm(tests))
    return tuple(sorted(found, key=lambda finding: finding.role == "comparison"))


def _against_the_first(cells: Sequence[Cell], scores: CellScores) -> Iterator[Finding]:
    asked = []
    for cell in cells[1:] if scores.design.is_outside else ():
        question, first = over_baseline(cell.model, cells[0].model), cells[0]
        ours, theirs = (points(scores.quantity(one, CIDER).value) for one in (cell, first))
        both = (
            f"{full_name(cell, scores)} scores {ours} {CIDER.name}, and "
            f"{full_name(first, scores)} {theirs}"
        )
        effect = scores.quantity(cell, CIDER, first)
        asked.append(
            Observation(cell.model, question, effect, both, remarks.on_lead(cell, first, scores))
        )
    return map(answer, asked, holm([one.effect.p for one in asked]))


def _about_the_photo(
    primary: Cell, scores: CellScores, rates: AchievedRates
) -> Iterator[Observation]:
    model, answered = model_label(primary, scores.oracles), set()
    model += which_encoder(primary, scores)
    for question in QUESTIONS:
        measure, sides = question.measure, (question.subject, question.baseline)
        cell, baseline = (cell_for(primary, side, scores) for side in sides)
        is_possible = scores.has(cell, measure) and scores.has(baseline, measure)
        if is_possible and question.key not in answered:
            answered.add(question.key)
            ours, theirs = (points(scores.quantity(one, measure).value) for one in (cell, baseline))
            yield Observation(
                primary.model,
                question,
                scores.quantity(cell, measure, baseline),
                f"For {model}, {measure.name} is {ours} "
                f"{shown(question.subject)} and {theirs} {shown(question.baseline)}",
                remarks.on_question(question, primary, scores, rates),
                _matched_by(question, primary, scores),
            )


def _matched_by(question: Question, primary: Cell, scores: CellScores) -> str | None:
    if (question.subject, question.baseline) != ("original", NO_PHOTO):
        return None
    measure, text_only = question.measure, Cell(primary.model)
    for name in ("blind", "blank"):
        if scores.has(control := cell_for(primary, name, scores), measure):
            gains = verdict(scores.quantity(control, measure, text_only)) == "helps"
            if gains and verdict(scores.quantity(primary, measure, control)) != "helps":
                return name
    return None


def _against_the_floor(cell: Cell, scores: CellScores) -> Iterator[Observation]:
    models = [cell for cell in scores.cells if cell.model != FLOOR and roles.is_original(cell)]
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
            remarks.on_floor(cell, models, scores),
        )


def answer(comparison: Observation, p_adjusted: float | None) -> Finding:
    question, effect = comparison.question, comparison.effect
    outcome = verdict(effect)
    if effect.value is None:
        name = capitalised(question.measure.name)
        sentence = f"{name} is undefined: there is too little to count."
    else:
        sentence = f"{comparison.scores}: {_in_full(effect)}"
    if outcome in ("helps", "harms") and p_adjusted is not None and p_adjusted >= LEVEL:
        outcome = "not detected"
        sentence += (
            " The interval excludes zero, but that does not survive Holm's correction for asking "
            f"several questions ({p_value(p_adjusted)})."
        )
    answers = {
        "helps": question.helps,
        "harms": question.harms,
        "not detected": question.not_detected,
        "undetermined": "This test set cannot tell.",
    }
    if comparison.matched_by:
        answers["helps"] = (
            f"Scores rise with the photo, but also {shown(comparison.matched_by)}: the picture may "
            "not be the cause."
        )
    return Finding(
        key=question.key,
        model=comparison.model,
        role=question.role,
        question=question.text,
        verdict=outcome,
        answer=answers[outcome],
        sentence=sentence,
        remarks=" ".join(comparison.remarks),
        subset=question.measure.subset,
        metric=question.measure.metric,
        effect=effect.value,
        low=effect.low,
        high=effect.high,
        p=effect.p,
        p_adjusted=p_adjusted,
        detectable=effect.detectable,
        n=effect.n,
        seed_sd=effect.seed_sd,
    )


def _in_full(effect: Quantity) -> str:
    difference = f"a difference of {points(effect.value, signed=True)}"
    if verdict(effect) == "undetermined":
        return f"{difference}, from too few articles for an interval."
    test = f"95% interval {interval(effect, signed=True)}, {p_value(effect.p)}"
    if effect.detectable:
        smallest = points(effect.detectable)
        power = f"The smallest effect that this test could reliably detect is {smallest}."
    else:
        power = "It is the same in every resample, so the smallest detectable effect is unknown."
    return f"{difference} ({test}). {power}"
