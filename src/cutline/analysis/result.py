"""What a study found: the one object that every view renders."""

from dataclasses import dataclass, field
from typing import Literal

from cutline.analysis.exhibits import Exhibits
from cutline.runs.cells import Curves, Provenance

Verdict = Literal["helps", "harms", "not detected", "undetermined"]
Role = Literal["question", "check", "control", "comparison"]


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One question, answered by a paired comparison on a metric that was fixed in advance.

    Figures are in points (scores times 100), and None where the test set cannot give them.
    """

    key: str
    role: Role
    """The paper's questions are `benefit`, `words` and `people`, and the checks `harm` and
    `floor`. A control's key is its condition."""
    question: str
    verdict: Verdict
    """Where the 95% interval lies; a question also needs `p_adjusted` below 0.05."""
    answer: str
    """The verdict as a headline."""
    sentence: str
    """The evidence for it."""
    remarks: str
    """Related comparisons, which do not bear on the verdict."""
    subset: str
    metric: str
    effect: float | None
    """The score minus its baseline's, so a harm is negative."""
    low: float | None
    high: float | None
    p: float | None
    p_adjusted: float | None
    """By Holm's method, across the paper's questions. None for checks and controls."""
    detectable: float | None
    """The smallest effect that this test set could be relied on to show."""
    n: int
    seed_sd: float | None
    model: str = ""
    """The model or system that it is about."""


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
    seed_sd: float | None
    """The value's standard deviation between training seeds; None with one seed."""
    is_oracle: bool
    """The model was told the true caption's template."""


@dataclass(frozen=True, kw_only=True)
class StudyResult:
    findings: tuple[Finding, ...]
    rows: tuple[Row, ...] = field(repr=False)
    provenance: Provenance
    other_findings: tuple[Finding, ...] = field(default=(), repr=False)
    """A study's `findings` are about its first model, and these about the rest. Those of `analyse`
    cover every system."""
    _exhibits: Exhibits = field(repr=False)
    _curves: tuple[Curves, ...] = field(default=(), repr=False)
