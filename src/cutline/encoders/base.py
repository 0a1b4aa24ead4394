"""What every frozen encoder shares: the cache, and padding items into a batch."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic

import torch
from torch import Tensor

from cutline.encoders.cache import FeatureCache, Features, Item
from cutline.encoders.runtime import Runtime, upload


class FrozenEncoder(ABC, Generic[Item]):
    """Not a torch module, so its weights stay out of every optimiser and checkpoint."""

    width: int
    items_per_call = 16
    """How many it takes at once, where they are encoded ahead."""

    def __init__(self, runtime: Runtime, cache: FeatureCache) -> None:
        self.runtime = runtime
        self.cache = cache
        self._waiting: dict[Item, None] = {}

    def __call__(self, items: Sequence[Item]) -> Features:
        return self.cache.batch(self, items, lambda: self._pad(self.encode(items)))

    def encode(self, items: Sequence[Item]) -> list[Tensor]:
        return self.cache.items(self, items, self._encode_rounded)

    def encode_ahead(self, items: Sequence[Item]) -> None:
        """Into the cache, in full calls. With no items, those that were left waiting go too."""
        self._waiting |= {item: None for item in items if not self.cache.holds(self, item)}
        while len(self._waiting) >= (self.items_per_call if items else 1):
            waiting = list(self._waiting)
            self._waiting = dict.fromkeys(waiting[self.items_per_call :])
            if not self.cache.is_full:
                self.encode(waiting[: self.items_per_call])

    @abstractmethod
    def _encode(self, items: list[Item]) -> list[Tensor]:
        """One (..., positions, width) tensor an item, whatever else is in the list."""

    def _encode_rounded(self, items: list[Item]) -> list[Tensor]:
        with self.runtime.autocast():
            return [features.to(self.runtime.feature_dtype) for features in self._encode(items)]

    def _pad(self, items: list[Tensor]) -> Features:
        device = self.runtime.device
        lengths = [item.shape[-2] for item in items]
        longest = max(*lengths, 1)  # a batch with no faces at all is one position of padding
        shape = (*items[0].shape[:-2], len(items), longest, self.width)
        values = torch.empty(shape, dtype=self.runtime.compute_dtype, device=device)
        for row, (item, length) in enumerate(zip(items, lengths, strict=True)):
            values[..., row, :length, :] = upload(item, device)
            values[..., row, length:, :] = 0
        if min(lengths) == longest:
            return Features(values)
        positions = torch.arange(longest, device=device)
        return Features(values, positions >= upload(lengths, device)[:, None])
