"""What the photo does to the log-probability of the true caption, where a model gives it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from cutline.analysis import questions, roles
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Line, Quantity, Table
from cutline.analysis.file_scores import PARTS
from cutline.analysis.findings import Observation, answer
from cutline.analysis.labels import cell_label
from cutline.analysis.measures import Measure
from cutline.analysis.remarks import briefly
from cutline.analysis.result import Finding
from cutline.conditions.registry import CONDITIONS
from cutline.runs.cells import Cell
from cutline.scoring.statistic import ratio
from cutline.scoring.uncertainty import holm

NOTES = {
    "benefit": "with the photo as stated, minus with no photo",
    "harm": "with no photo, minus with a wrong one",
}


def difference(scores: CellScores, cell: Cell, baseline: Cell, part: str = "all") -> Quantity:
    """In nats a caption, over the samples that every file scored."""
    ours, theirs = (
        [file.log_probs[:, PARTS.index(part)] for file in scores.files[one].values()]
        for one in (cell, baseline)
    )
    paired = np.isfinite([*ours, *theirs]).all(axis=0)
    if not (n := int(paired.sum())):
        return Quantity(None, None, None, 0)
    sides = (
        [ratio(np.where(paired, run, 0) / 100, paired) for run in runs]  # no percentage
        for runs in (ours, theirs)
    )
    test = scores.bootstrap.difference(*sides)
    return Quantity(test.difference, test.low, test.high, n, test.p, test.detectable)


def likelihood_tables(scores: CellScores) -> Iterator[Table]:
    for effect, note in NOTES.items():
        lines = []
        for cell in scores.cells:
            is_wrong = CONDITIONS[cell.condition].changes == "pairing"
            twin = roles.text_only_twin(cell)
            if twin and twin in scores.files and is_wrong == (effect == "harm"):
                sides = (twin, cell) if is_wrong else (cell, twin)
                found = tuple(difference(scores, *sides, part) for part in PARTS)
                if found[0].n:
                    lines.append(Line(cell, cell.model, cell_label(cell, [cell]), found))
        yield Table(
            "log_prob",
            f"The photo's {effect}, by likelihood",
            f"The true caption's log-probability {note}, in nats a caption and not times 100.",
            tuple(Measure(f"log_prob_{effect}", part) for part in PARTS),
            tuple(lines),
        )


def likelihood_findings(tables: Sequence[Table]) -> Iterator[Finding]:
    lines, asked = {line.cell.condition: line for table in tables for line in table.lines}, []
    for question in (questions.LIKELIHOOD_BENEFIT, questions.LIKELIHOOD_HARM):
        if line := lines.get(question.subject):
            sign = 1 if question.subject == "original" else -1  # a finding's harm is negative
            whole, named, other = (_times(sign, found) for found in line.quantities if found)
            shown = questions.shown(question.subject)
            start = f"The true caption's log-probability in nats, {shown} against no photo"
            parts = f"Entity words account for {briefly(named)}, and others for {briefly(other)}."
            asked.append(Observation(line.cell.model, question, whole, start, [parts]))
    return map(answer, asked, holm([one.effect.p for one in asked]))


def _times(sign: int, found: Quantity) -> Quantity:
    value, *bounds = (x and sign * x for x in (found.value, found.low, found.high))
    low, high = bounds[::sign]
    return replace(found, value=value, low=low, high=high)
