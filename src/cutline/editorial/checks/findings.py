"""A problem at its place in the caption, which is how the rules report."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from cutline.annotate.mentions import sentences
from cutline.editorial.naming import Reading, read
from cutline.editorial.problems import Severity


@dataclass(frozen=True)
class Finding:
    kind: str
    severity: Severity
    start: int
    end: int
    suggestion: str | None = None
    evidence: str | None = None

    def moved(self, by: int) -> "Finding":
        return replace(self, start=self.start + by, end=self.end + by)

    def overlaps(self, other: "Finding") -> bool:
        return self.start < other.end and other.start < self.end


def placed_readings(text: str) -> Iterator[tuple[int, Reading]]:
    """Each sentence, with where it starts."""
    at = 0
    for sentence in filter(None, sentences(text)):
        at = text.index(sentence, at)
        yield at, read(sentence)
        at += len(sentence)
