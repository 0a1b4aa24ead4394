"""What the checker finds in a caption."""

from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "note"]


@dataclass(frozen=True)
class Problem:
    """Something in a caption for an editor to look at."""

    kind: str
    severity: Severity
    """An `error` where a source says otherwise, a `note` where the sources are only silent."""
    text: str
    """The caption's own words. Empty for what it lacks, such as a credit."""
    suggestion: str | None = None
    """What to put in their place."""
    evidence: str | None = None
    """The source's sentence."""
