"""One step of several fits: in turn, or with tiny ones overlapping on two CPU cores."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import groupby

import torch

from cutline.models.loader import Batch
from cutline.support import ranks
from cutline.training.trainee import Trainee


class SecondCore:
    """Finishes tiny fits' steps, while the next forward passes run."""

    def __init__(self) -> None:
        is_there = torch.get_num_threads() > 1 and ranks.size() == 1
        self._thread = ThreadPoolExecutor(1, initializer=_keep_to_one_core) if is_there else None
        self._learning: dict[Trainee, Future[None]] = {}

    def step(self, trainee: Trainee, parts: Sequence[Batch]) -> None:
        if earlier := self._learning.pop(trainee, None):
            earlier.result()
        pending = trainee.forward(parts)
        if self._thread:
            self._learning[trainee] = self._thread.submit(trainee.learn, pending)
        else:
            trainee.learn(pending)

    def settle(self) -> None:
        """Before a fit's step or weights are read."""
        while self._learning:
            self._learning.popitem()[1].result()

    def close(self) -> None:
        if self._thread:
            self._thread.shutdown()
            torch.set_num_threads(torch.get_num_threads())  # for threads that start later


def step_together(parts: Mapping[Trainee, Sequence[Batch]], helper: SecondCore | None) -> None:
    """One step of each, which is over only once a `helper` has settled.

    A tiny model's operations are too short to share among cores. So each gets one, and its
    backward pass overlaps the next fit's forward pass. Only forward passes draw random numbers,
    and they stay in order, so no weight changes.
    """
    for trainee, batches in parts.items():
        for samples in filter(None, batches) if trainee.model.is_tiny else ():
            trainee.model.encode(samples)  # frozen encoders do gain from every core
    for is_tiny, alike in groupby(parts, lambda trainee: trainee.model.is_tiny):
        with _one_core() if is_tiny else nullcontext():
            for trainee in alike:
                if is_tiny and helper:
                    helper.step(trainee, parts[trainee])
                else:
                    trainee.learn(trainee.forward(parts[trainee]))


def _keep_to_one_core() -> None:
    torch.get_num_threads()  # which a new thread's first operation would otherwise set again
    torch.set_num_threads(1)


@contextmanager
def _one_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
