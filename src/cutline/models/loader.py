"""Reading, conditioning and decoding the next batches while the device works on this one."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import zip_longest
from typing import Self, TypeVar

from cutline.conditions.conditioned import ConditionedSample, Photo
from cutline.conditions.view import View
from cutline.models.model import Model

STEPS_AHEAD = 2
MOST_DECODERS = 8

Key = TypeVar("Key")
Request = tuple[Model, View, Sequence[int]]
Batch = list[ConditionedSample]


class Loader:
    """One thread reads, in order, since a tagger may not be shared. Several decode photos."""

    def __init__(self) -> None:
        self._reader = ThreadPoolExecutor(1)
        self._decoders = ThreadPoolExecutor(min(MOST_DECODERS, os.cpu_count() or 1))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._reader.shutdown(cancel_futures=True)
        self._decoders.shutdown()

    def ahead(self, steps: Iterable[Sequence[Request]]) -> Iterator[list[Batch]]:
        """For each step, a batch for each of its requests."""
        coming: deque[Future[list[Batch]]] = deque()
        for requests in steps:
            coming.append(self._reader.submit(_load, requests, self._decoders))
            if len(coming) > STEPS_AHEAD:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()

    def in_turn(self, queues: Mapping[Key, Sequence[Request]]) -> Iterator[dict[Key, Batch]]:
        """The next batch of every queue that has one left, round after round."""
        rounds = [
            {key: request for key, request in zip(queues, requests, strict=True) if request}
            for requests in zip_longest(*queues.values())
        ]
        loaded = self.ahead(list(asked.values()) for asked in rounds)
        for asked, batches in zip(rounds, loaded, strict=True):
            yield dict(zip(asked, batches, strict=True))


def _load(requests: Sequence[Request], decoders: Executor) -> list[Batch]:
    for shelf in {model.shelf for model, _, _ in requests if model.shelf}:
        shelf.runtime.make_current()  # annotators go to the current device
    batches = [(model, view.batch(indices)) for model, view, indices in requests]
    decoded: dict[tuple[Photo | None, object], Future[Photo]] = {}
    for model, batch in batches:
        encoder = model.image_encoder
        for photo in (sample._photo for sample in batch):
            if not (photo and model.shelf) or (photo, encoder) in decoded:
                continue
            if encoder is None:
                decoded[photo, encoder] = decoders.submit(photo.loaded)
            elif not encoder.cache.holds(encoder, photo):
                decoded[photo, encoder] = decoders.submit(encoder.cropped, photo)
    for model, batch in batches:
        model.tokenize_ahead(batch)
    return [
        [
            replace(sample, _photo=ready.result())
            if (ready := decoded.get((sample._photo, model.image_encoder)))
            else sample
            for sample in batch
        ]
        for model, batch in batches
    ]
