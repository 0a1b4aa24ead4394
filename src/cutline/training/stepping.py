"""One step of several fits: in turn, or with tiny ones overlapping on two CPU cores."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from cutline.models.loader import Batch
from cutline.support import ranks
from cutline.training.trainee import Trainee


@contextmanager
def second_core() -> Iterator[Executor | None]:
    if torch.get_num_threads() == 1 or ranks.size() > 1:
        yield None
        return
    with ThreadPoolExecutor(1) as helper:
        yield helper


def step_together(parts: Mapping[Trainee, Sequence[Batch]], helper: Executor | None) -> None:
    """One step of each.

    A tiny model's operations are too short to share among cores. So each gets one, and its
    backward pass overlaps the next fit's forward pass. Only forward passes draw random numbers,
    and they stay in order, so no weight changes.
    """
    tiny = [trainee for trainee in parts if trainee.model.is_tiny]
    for trainee in parts:
        if trainee not in tiny:
            trainee.learn(trainee.forward(parts[trainee]))
    if not tiny:
        return
    for trainee in tiny:
        for samples in filter(None, parts[trainee]):
            trainee.model.encode(samples)  # frozen encoders do gain from every core
    with _one_core():
        learning = []
        for trainee in tiny:
            if helper is None:
                trainee.learn(trainee.forward(parts[trainee]))
            else:
                learning.append(helper.submit(trainee.learn, trainee.forward(parts[trainee])))
        for done in learning:
            done.result()


@contextmanager
def _one_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
