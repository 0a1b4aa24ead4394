"""One step of several fits: in turn, or with tiny ones overlapping on two CPU cores."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from cutline.training.trainee import Trainee


@contextmanager
def second_core() -> Iterator[Executor | None]:
    if torch.get_num_threads() == 1:
        yield None
        return
    with ThreadPoolExecutor(1) as helper:
        yield helper


def step_together(trainees: Sequence[Trainee], helper: Executor | None) -> list[float]:
    """Each fit's loss.

    A tiny model's operations are too short to share among cores. So each gets one, and its
    backward pass overlaps the next fit's forward pass. Only forward passes draw random numbers,
    and they stay in order, so no weight changes.
    """
    losses = [trainee.learn(trainee.forward()) for trainee in trainees if not trainee.is_tiny]
    tiny = [trainee for trainee in trainees if trainee.is_tiny]
    if not tiny:
        return losses
    for trainee in tiny:
        trainee.encode_batch()  # frozen encoders do gain from every core
    with _one_core():
        if helper is None:
            return losses + [trainee.learn(trainee.forward()) for trainee in tiny]
        learning = [helper.submit(trainee.learn, trainee.forward()) for trainee in tiny]
        return losses + [done.result() for done in learning]


@contextmanager
def _one_core() -> Iterator[None]:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)
