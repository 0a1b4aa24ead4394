"""What `apply` returns."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cutline.editorial.writing.changes import Edit

Status = Literal["written", "restored", "unchanged", "not approved", "failed"]


@dataclass(frozen=True)
class AppliedPhoto:
    photo: str
    """As the sheet names it."""
    status: Status
    files: tuple[Path, ...] = ()
    """That hold its caption."""
    changes: tuple[Edit, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class ApplyResult:
    photos: tuple[AppliedPhoto, ...]
    is_dry_run: bool = False

    @property
    def ok(self) -> bool:
        return not any(one.error for one in self.photos)

    @property
    def summary(self) -> str:
        counts = Counter(one.status for one in self.photos)
        planned = ("written", "restored") if self.is_dry_run else ()
        said = [f"{n:,} {'to be ' * (status in planned)}{status}" for status, n in counts.items()]
        return f"Photos: {', '.join(said)}." + " No file was changed." * self.is_dry_run
