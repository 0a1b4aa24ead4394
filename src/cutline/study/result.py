"""What a study found: the one object that every view renders."""

from dataclasses import dataclass, field
from typing import Literal

from cutline.study.analysis.exhibits import Exhibits
from cutline.study.cells import Provenance

Verdict = Literal["helps", "harms", "not detected", "undetermined"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One question, answered by a paired comparison on a metric that was fixed in advance.

    Figures are in points (scores times 100), and None where the test set cannot give them.
    """

    key: str
    """`benefit`, `harm`, `words` or `floor`."""
    question: str
    verdict: Verdict
    """Where the 95% interval lies. Without an interval the verdict is `undetermined`."""
    answer: str
    """The verdict as a headline."""
    sentence: str
    """The evidence for it."""
    subset: str
    metric: str
    effect: float | None
    """The score minus its baseline's, so a harm is negative."""
    low: float | None
    high: float | None
    p: float | None
    detectable: float | None
    """The smallest effect that this test set could be relied on to show."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """One line of `results.csv`. An undefined figure is None, never 0."""

    table: str
    dataset: str
    model: str
    vision: str
    condition: str
    subset: str
    metric: str
    value: float | None
    """Times 100, and the mean over seeds."""
    train_condition: str
    low: float | None
    high: float | None
    p: float | None
    """Of the paired test, where the metric is a difference."""
    n: int
    """Captions; for precision and recall, the mentions in the denominator."""


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    findings: tuple[Finding, ...]
    rows: tuple[Row, ...] = field(repr=False)
    provenance: Provenance
    _exhibits: Exhibits = field(repr=False)
