"""This process's place among those that `torchrun` or `accelerate launch` started, if any did."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_is_alone = ContextVar("is_alone", default=False)


@contextmanager
def alone() -> Iterator[None]:
    """For work that is this process's own, whoever launched it."""
    before = _is_alone.set(True)
    try:
        yield
    finally:
        _is_alone.reset(before)


def size() -> int:
    # Some clusters set WORLD_SIZE for every job. Only a launcher sets LOCAL_RANK.
    return (
        int(os.environ.get("WORLD_SIZE", 1))
        if "LOCAL_RANK" in os.environ and not _is_alone.get()
        else 1
    )


def rank() -> int:
    return int(os.environ["RANK"]) if size() > 1 else 0


def local_size() -> int:
    return int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if size() > 1 else 1


def local_rank() -> int:
    return int(os.environ["LOCAL_RANK"]) if size() > 1 else 0


def is_leader() -> bool:
    """The leader alone writes results and shows progress."""
    return rank() == 0
