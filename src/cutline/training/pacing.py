"""When a job saves, and when it stops."""

import math
import time
from dataclasses import dataclass

from cutline.support import team
from cutline.support.errors import InputError, Interrupted


def deadline_after(hours: float | None) -> float:
    """On the clock of `time.monotonic`."""
    if hours is not None and not hours > 0:
        raise InputError(f"--max-hours is {hours:g}. Give more than 0, or leave it out.")
    return math.inf if hours is None else time.monotonic() + 3600 * hours


@dataclass(frozen=True)
class Pacing:
    checkpoint_minutes: float = 10
    deadline: float = math.inf

    @property
    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def stop_if(self, is_out_of_time: bool) -> None:
        """Every process must call this at the same point."""
        if self.deadline < math.inf and any(team.gather(is_out_of_time)):
            raise Interrupted("--max-hours is up. Run the same command to carry on.")
