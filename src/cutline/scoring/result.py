"""What `score` and `compare` return: the objects that every view renders."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutline.scoring.uncertainty import Difference, Estimate


@dataclass(frozen=True, kw_only=True)
class Scores:
    """One file's seven metrics, scaled by 100, with 95% intervals. None is undefined."""

    file: str
    samples: int
    articles: int
    """What the bootstrap draws. A photo without an article id counts as one."""
    empty_generations: int
    signature: str
    """Everything besides the captions that the figures depend on."""
    metrics: Mapping[str, Estimate]
    notices: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """One system against the baseline."""

    scores: Scores
    metrics: Mapping[str, Difference]
    """System minus baseline. `p` has Holm's correction across systems; the interval has none."""
    unadjusted_p: Mapping[str, float | None]


@dataclass(frozen=True, kw_only=True)
class Comparison:
    signature: str
    baseline: Scores
    comparisons: tuple[Contrast, ...]
