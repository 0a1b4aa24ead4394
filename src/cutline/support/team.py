"""The processes that `torchrun` or `accelerate launch` started for one job. Usually just one."""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from typing import Any, TypeVar

from cutline.support.errors import CutlineError, InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
PATIENCE = timedelta(hours=6)
"""How long a process waits for the others, one of which may be annotating or importing."""


def size() -> int:
    # Some clusters set WORLD_SIZE for every job. Only a launcher sets LOCAL_RANK.
    return int(os.environ.get("WORLD_SIZE", 1)) if "LOCAL_RANK" in os.environ else 1


def rank() -> int:
    return int(os.environ["RANK"]) if size() > 1 else 0


def local_rank() -> int | None:
    return int(os.environ["LOCAL_RANK"]) if size() > 1 else None


def is_leader() -> bool:
    """The leader alone writes results and shows progress."""
    return rank() == 0


def join(device: str | None) -> None:
    if size() == 1:
        return
    if device and ":" in device:
        raise InputError(f"--device is {device}, but each process takes its own. Leave it out.")
    from accelerate import PartialState

    atexit.register(PartialState(cpu=device == "cpu", timeout=PATIENCE).destroy_process_group)


def gather(value: Result) -> list[Result]:
    """Every process's value, by rank."""
    if size() == 1:
        return [value]
    from accelerate.utils import gather_object

    return gather_object([value])


def led(action: Callable[[], Result]) -> Result:
    """Run `action` in the leader. Every process gets its result, or its error."""
    outcome: tuple[Any, Exception | None] = (None, None)
    if is_leader():
        try:
            outcome = (action(), None)
        except (CutlineError, OSError) as failure:
            outcome = (None, failure)
    result, error = gather(outcome)[0]
    if error:
        raise error
    return result


def my_batches(count: int, batch_size: int) -> list[range]:
    """This process's share of the batches over `count` items, which are those of one process."""
    starts = range(0, count, batch_size)[rank() :: size()]
    return [range(start, min(start + batch_size, count)) for start in starts]


def in_order(done: Iterable[Sequence[Item]]) -> list[Item]:
    """From what each process made of each of `my_batches`, the whole in its first order."""
    shares = gather(list(done))
    turns = range(len(shares[0]))
    return [item for turn in turns for share in shares if turn < len(share) for item in share[turn]]
