"""The tables that need no model: what the test set is like, and what the probes took from it."""

from collections.abc import Mapping, Sequence

from cutline.analysis.describe import describe
from cutline.analysis.exhibits import Line, Quantity, Table
from cutline.analysis.measures import Measure
from cutline.analysis.wording import capitalised
from cutline.conditions.registry import CONDITIONS
from cutline.runs.cells import Cell, Evidence

AchievedRates = Mapping[tuple[str, str], Quantity]
"""By condition and metric."""


def corpus_table(evidence: Sequence[Evidence]) -> Table:
    facts = describe(evidence)
    return Table(
        "1",
        "The test set",
        "Percentages, except for words per article. People are counted within the part of the "
        "photo that the encoder sees, and their area over the photos that have any.",
        tuple(Measure(metric, subset) for subset, metric in facts),
        (Line(_no_model("original"), "", "Test split", tuple(facts.values())),),
    )


def rates_table(rates: AchievedRates) -> Table:
    metrics = dict.fromkeys(metric for _, metric in rates)
    lines = tuple(
        Line(
            _no_model(condition),
            "",
            capitalised(CONDITIONS[condition].label),
            tuple(rates.get((condition, metric)) for metric in metrics),
        )
        for condition in dict.fromkeys(condition for condition, _ in rates)
    )
    return Table(
        "rates",
        "What the masks and covers took",
        "Percentages of the contexts' words, and of the visible area of photos with people.",
        tuple(map(Measure, metrics)),
        lines,
    )


def _no_model(condition: str) -> Cell:
    return Cell("", "", "", condition)
