"""How one job uses its machine and its time. None of this changes a result."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import NonNegativeFloat, PositiveFloat

from cutline.support.settings import Settings
from cutline.training.pacing import Pacing, deadline_after
from cutline.training.tracking import Trackers


class MachineSettings(Settings):
    cache_gb: NonNegativeFloat = 8
    memory_gb: PositiveFloat | None = None
    """For the weights and optimisers of the fits that train together."""
    checkpoint_minutes: NonNegativeFloat = 10


MACHINE_SETTINGS: dict[str, Any] = {
    **dict.fromkeys(MachineSettings.model_fields, True),
    "training": {"accumulation"},
    "decoding": {"batch_size"},
}
"""With the two that a model may have of its own."""


@dataclass(frozen=True)
class Job:
    memory_gb: float | None = None
    pacing: Pacing = field(default_factory=Pacing)
    trackers: Trackers = field(default_factory=Trackers)

    @classmethod
    def starting_now(
        cls,
        machine: MachineSettings,
        output: Path,
        max_hours: float | None = None,
        trackers: Sequence[str] = (),
    ) -> "Job":
        pacing = Pacing(machine.checkpoint_minutes, deadline_after(max_hours))
        return cls(machine.memory_gb, pacing, Trackers.named(trackers, output / "logs"))
