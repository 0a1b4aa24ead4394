"""Scores and comparisons as tables of rounded text, for the terminal and for LaTeX."""

from dataclasses import dataclass

from cutline.analysis.measures import METRIC_NAMES
from cutline.analysis.wording import capitalised, counted, interval, p_value, points
from cutline.scoring.further import FURTHER_METRICS
from cutline.scoring.result import Comparison, Contrast, Scores
from cutline.scoring.text import TEXT_METRICS


@dataclass(frozen=True)
class ScoreTable:
    header: list[str]
    groups: dict[str, list[list[str]]]
    """Rows, under the name of the system that they are about."""
    notes: list[str]


def tabulate(result: Scores | Comparison) -> ScoreTable:
    if isinstance(result, Scores):
        rows = [
            [_label(name), points(result.metrics[name].value), interval(result.metrics[name])]
            for name in _shown([result])
        ]
        return ScoreTable(["Metric", "Score", "95% interval"], {result.file: rows}, _notes(result))
    baseline, contrasts = result.baseline, result.comparisons
    names = _shown([baseline, *(contrast.scores for contrast in contrasts)])
    groups = {
        f"{contrast.scores.file} against {baseline.file}": [
            _compared(name, baseline, contrast) for name in names
        ]
        for contrast in contrasts
    }
    notes = _notes(baseline)
    if len(contrasts) > 1:
        notes.append(f"p has Holm's correction for {len(contrasts)} systems; intervals have none.")
    header = ["Metric", "Baseline", "System", "Difference", "95% interval", "p"]
    return ScoreTable(header, groups, notes)


def _compared(name: str, baseline: Scores, contrast: Contrast) -> list[str]:
    change = contrast.metrics[name]
    return [
        _label(name),
        points(baseline.metrics[name].value),
        points(contrast.scores.metrics[name].value),
        points(change.difference, signed=True),
        interval(change, signed=True),
        p_value(change.p).removeprefix("p ").removeprefix("= "),
    ]


def _shown(results: list[Scores]) -> list[str]:
    """The entity metrics are left out where none is defined, as without a tagger."""
    defined = {
        name for one in results for name in METRIC_NAMES if one.metrics[name].value is not None
    }
    asked = [name for name in FURTHER_METRICS if name in results[0].metrics]
    return [*(METRIC_NAMES if defined - set(TEXT_METRICS) else TEXT_METRICS), *asked]


def _label(metric: str) -> str:
    return capitalised((METRIC_NAMES | FURTHER_METRICS)[metric])


def _notes(scores: Scores) -> list[str]:
    note = f"{counted(scores.samples, 'sample')}."
    if any(estimate.low is not None for estimate in scores.metrics.values()):
        note += " Intervals cover the choice of test set, not the luck of training."
    return [note]
