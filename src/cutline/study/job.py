"""How one job uses its machine and its time. None of this changes a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cutline.study.preset import Preset
from cutline.training.pacing import Pacing, deadline_after
from cutline.training.tracking import Trackers


@dataclass(frozen=True)
class Job:
    memory_gb: float | None = None
    pacing: Pacing = field(default_factory=Pacing)
    trackers: Trackers = field(default_factory=Trackers)

    @classmethod
    def starting_now(
        cls,
        preset: Preset,
        output: Path,
        max_hours: float | None = None,
        trackers: Sequence[str] = (),
    ) -> "Job":
        pacing = Pacing(preset.checkpoint_minutes, deadline_after(max_hours))
        return cls(preset.memory_gb, pacing, Trackers.named(trackers, output / "logs"))
