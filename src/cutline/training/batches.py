"""The order of training batches, from the seed and the original lengths alone."""

import math
from collections.abc import Sequence

import numpy as np

from cutline.corpus.store import Entry
from cutline.training.settings import TrainingSettings

WORDS_THAT_FILL_A_CONTEXT = 400
WORDS_PER_BUCKET = 50


def lengths_of(entries: Sequence[Entry]) -> np.ndarray:
    """(entries, 2): the caption's words, and the article's as far as a context reaches."""
    pairs = ((e.caption_length, min(e.article_length, WORDS_THAT_FILL_A_CONTEXT)) for e in entries)
    return np.fromiter(pairs, (np.int32, 2), len(entries))


class BatchPlan:
    """Any step's batch on demand, so that resuming needs only the step's number."""

    def __init__(self, entries: Sequence[Entry], settings: TrainingSettings, seed: int) -> None:
        self._settings = settings
        self._seed = seed
        self._steps_per_epoch = math.ceil(len(entries) / settings.batch_size)
        self.steps = math.ceil(self._steps_per_epoch * settings.epochs)
        lengths = lengths_of(entries)
        self._caption_lengths = lengths[:, 0]
        self._buckets = lengths[:, 1] // WORDS_PER_BUCKET
        self._epoch = -1
        self._batches: list[np.ndarray] = []

    def batch(self, step: int) -> list[int]:
        epoch, index = divmod(step, self._steps_per_epoch)
        if epoch != self._epoch:
            self._epoch, self._batches = epoch, self._shuffle(epoch)
        return self._batches[index].tolist()

    def _shuffle(self, epoch: int) -> list[np.ndarray]:
        random = np.random.default_rng([self._seed, epoch])
        order = random.permutation(len(self._buckets))
        size = self._settings.batch_size
        pools = np.arange(len(order)) // (size * self._settings.length_pool)
        order = order[np.lexsort((self._caption_lengths[order], self._buckets[order], pools))]
        batches = np.split(order, range(size, len(order), size))
        return [batches[index] for index in random.permutation(len(batches))]
