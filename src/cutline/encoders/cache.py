"""Frozen features, kept within a budget and shared by the fits of one step."""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, TypeVar

import torch
from cachetools import LRUCache
from torch import Tensor

Item = TypeVar("Item", bound=Hashable)
RECENT_BATCHES = 8


class Features(NamedTuple):
    values: Tensor  # (batch, positions, width), after a leading (layers,) for a text encoder
    is_padding: Tensor | None = None  # (batch, positions)


class FeatureCache:
    """Keeps the first features that fit the budget.

    Nothing is evicted: epochs scan a corpus in cycles, where evicting the oldest never hits.
    The latest whole batches are kept apart from the budget, which is what lets fits in lockstep
    share one encoding when the corpus is far too large to cache.
    """

    def __init__(self, budget_bytes: int) -> None:
        self.budget_bytes = budget_bytes
        self.used_bytes = 0
        self.is_full = budget_bytes == 0
        self.parts_per_step = 1
        self._items: dict[tuple[object, Hashable], Tensor] = {}
        self._batches: LRUCache[Hashable, Features] = LRUCache(RECENT_BATCHES)

    def items(
        self, owner: object, items: Sequence[Item], encode: Callable[[list[Item]], list[Tensor]]
    ) -> list[Tensor]:
        """Each item's features. Only distinct, unseen items reach `encode`."""
        missing = [item for item in dict.fromkeys(items) if (owner, item) not in self._items]
        with torch.no_grad():
            fresh = dict(zip(missing, encode(missing), strict=True)) if missing else {}
        for item, features in fresh.items():
            if self.used_bytes + features.nbytes > self.budget_bytes:
                self.is_full = True
                break
            self._items[owner, item] = features.to("cpu", copy=True)
            self.used_bytes += features.nbytes
        return [fresh[item] if item in fresh else self._items[owner, item] for item in items]

    def holds(self, owner: object, item: Hashable) -> bool:
        return (owner, item) in self._items

    def batch(
        self, owner: object, items: Sequence[Hashable], assemble: Callable[[], Features]
    ) -> Features:
        if self._batches.maxsize != (room := RECENT_BATCHES * self.parts_per_step):
            self._batches = LRUCache(room)
        if (key := (owner, tuple(items))) not in self._batches:
            self._batches[key] = assemble()
        return self._batches[key]

    def end_step(self) -> None:
        self._batches.clear()

    def forget(self, owner: object) -> None:
        self._items = {key: kept for key, kept in self._items.items() if key[0] is not owner}
        self.used_bytes = sum(kept.nbytes for kept in self._items.values())
        self.is_full = self.budget_bytes == 0
