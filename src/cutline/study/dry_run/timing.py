"""Short measurements of this machine at a study's own work. Nothing is written to the run."""

import random
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cutline.data.corpus import Entry
from cutline.models.encoders.base import FeatureCache, Item
from cutline.models.encoders.runtime import Runtime
from cutline.models.model import CutOff
from cutline.models.training.loop import step_together
from cutline.models.training.settings import Fit
from cutline.models.training.trainee import Trainee, lengths_of
from cutline.models.training.trainer import Trainer

ANNOTATED_AT_ONCE = 4
ANNOTATION_ROUNDS = 3
LONGEST_CAPTION_TOKENS_PER_MEAN_WORD = 2.5
"""A batch decodes until its longest caption ends."""


@dataclass(frozen=True)
class Stream:
    """One frozen encoder on one form of the inputs. Figures are for a sample."""

    seconds: float
    bytes: float
    is_text: bool


@dataclass(frozen=True)
class FitCost:
    """Seconds for a sample, with its features ready."""

    step: float
    validation: float
    caption: float
    streams: frozenset[Stream]


def timed(action: Callable[[], object], runtime: Runtime) -> float:
    started = time.perf_counter()
    action()
    if runtime.device.type != "cpu":
        torch.accelerator.synchronize()
    return time.perf_counter() - started


class MeteredCache(FeatureCache):
    """Times what is encoded. Equal requests are one stream, whichever fit makes them."""

    def __init__(self, runtime: Runtime, budget_bytes: int) -> None:
        super().__init__(budget_bytes)
        self.asked: set[Stream] = set()
        self._runtime = runtime
        self._streams: dict[tuple[object, tuple[Hashable, ...]], Stream] = {}

    def start(self) -> None:
        """From here on everything is kept, so that a step can be timed without its encoders."""
        self.budget_bytes = sys.maxsize

    def items(
        self, owner: object, items: Sequence[Item], encode: Callable[[list[Item]], list[Tensor]]
    ) -> list[Tensor]:
        key, fetch = (owner, tuple(items)), super().items
        if key not in self._streams:
            before = self.used_bytes
            seconds = timed(lambda: fetch(owner, items, encode), self._runtime)
            size = self.used_bytes - before
            self._streams[key] = Stream(
                seconds / len(items), size / len(items), isinstance(items[0], str)
            )
        self.asked.add(self._streams[key])
        return fetch(owner, items, encode)


def measure_fit(fit: Fit, trainer: Trainer, cache: MeteredCache) -> FitCost:
    runtime = trainer.pool.runtime
    with tempfile.TemporaryDirectory() as nowhere:
        trainee = trainer.trainee(fit, Path(nowhere))
    warm_up, batch = _typical_batches(trainee.train.entries, fit.training.batch_size)
    take_step(trainee, warm_up)
    cache.end_step()
    cache.asked.clear()
    parts = [view.batch(indices) for _, view, indices in trainee.requests(batch) if indices]
    for samples in parts:  # encodes them
        trainee.validation_loss(samples)
    count = len(parts)  # each part of an accumulated batch was metered as a stream of its own
    streams = frozenset(Stream(s.seconds / count, s.bytes / count, s.is_text) for s in cache.asked)
    validation = timed(lambda: [trainee.validation_loss(samples) for samples in parts], runtime)
    cache.end_step()
    step = timed(lambda: take_step(trainee, batch), runtime)
    decoding = fit.blueprint.captioner.decoding
    shown = trainee.train.batch(batch[: decoding.batch_size])
    written: list[str] = []
    caption = timed(lambda: written.extend(trainee.model.generate(shown)), runtime) / len(shown)
    if any(isinstance(one, CutOff) for one in written):  # as an untrained model's are
        words = statistics.mean(len(sample.caption.split()) for sample in shown)
        caption *= min(1, LONGEST_CAPTION_TOKENS_PER_MEAN_WORD * words / decoding.max_tokens)
    cache.end_step()
    return FitCost(step / len(batch), validation / len(batch), caption, streams)


def seconds_to_annotate(annotate: Callable[[list[int]], object], count: int) -> float:
    """For `count` samples, from a few that are new each time, so that the cached share counts.

    The median leaves out the round that loads the annotator.
    """
    rates = []
    for _ in range(ANNOTATION_ROUNDS):
        indices = random.sample(range(count), min(ANNOTATED_AT_ONCE, count))
        started = time.perf_counter()
        annotate(indices)
        rates.append((time.perf_counter() - started) / len(indices))
    return count * statistics.median(rates)


def take_step(trainee: Trainee, batch: list[int]) -> None:
    parts = [view.batch(indices) for _, view, indices in trainee.requests(batch)]
    step_together({trainee: parts}, None)


def _typical_batches(entries: Sequence[Entry], size: int) -> tuple[list[int], list[int]]:
    """Two batches of the samples nearest the mean lengths."""
    lengths = lengths_of(entries)
    distances = np.abs(lengths / lengths.mean(axis=0) - 1).sum(axis=1)
    nearest = np.argsort(distances, kind="stable")[: 2 * size].tolist()
    return nearest[-size:], nearest[:size]
