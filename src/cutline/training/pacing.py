"""When a job saves, and when it stops."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cutline.support import stopping, team
from cutline.support.errors import InputError, Interrupted


def deadline_after(hours: float | None) -> float:
    """On the clock of `time.monotonic`."""
    if hours is not None and not hours > 0:
        raise InputError(f"--max-hours is {hours:g}. Give more than 0, or leave it out.")
    return math.inf if hours is None else time.monotonic() + 3600 * hours


class _OutOfTime(BaseException):
    """Like KeyboardInterrupt, it passes the handlers of errors."""


@dataclass(frozen=True)
class Pacing:
    checkpoint_minutes: float = 10
    deadline: float = math.inf
    _saves_before: int = field(default_factory=stopping.saves)

    @property
    def is_out_of_time(self) -> bool:
        """Never before the job has saved something, or it could be requeued for ever."""
        return stopping.saves() > self._saves_before and time.monotonic() >= self.deadline

    def stop_if(self, is_out_of_time: bool) -> None:
        """Every process must call this at the same point."""
        if self.deadline < math.inf and any(team.gather(is_out_of_time)):
            raise Interrupted("--max-hours is up. Run the same command to carry on.")

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Any step of progress in the block may be its last, and then every process stops.

        So the processes must not wait for each other within it.
        """
        if self.deadline == math.inf:
            yield
            return

        def check() -> None:
            if self.is_out_of_time:
                raise _OutOfTime

        is_cut_short = False
        try:
            with stopping.checked_by(check):
                yield
        except _OutOfTime:
            is_cut_short = True
        self.stop_if(is_cut_short)
