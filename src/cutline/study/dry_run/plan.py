"""What a study will take, before it is run."""

from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class StudyPlan:
    """Estimates for one process on this machine, from a short measurement."""

    cells: tuple[str, ...]
    """Those still to run, seed by seed, named as their generations files will be."""
    finished: tuple[str, ...]
    fits: int
    """Models still to train."""
    device: str
    seconds: Mapping[str, float]
    """By stage: annotation, encoding, training and captions."""
    memory_bytes: int
    device_memory_bytes: int | None
    """None where the device has no memory of its own."""
    disk_bytes: int
    """What the run folder will have gained when it is finished."""
    resume_bytes: int = 0
    """The most that the files for resuming add to that meanwhile."""
    annotation_bytes: int = 0
    """In the cache folder."""
