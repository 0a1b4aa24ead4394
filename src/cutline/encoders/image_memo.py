"""Encoding each distinct image once inside a Hugging Face vision-language model."""

import copy
import hashlib
from functools import update_wrapper
from typing import Any

import torch
from cachetools import LRUCache

REMEMBERED_BYTES = 1_000_000_000
UNREAD = ("last_hidden_state", "hidden_states", "attentions")
"""The language model reads only the projected features, and the rest is far larger."""


class ImageMemo:
    """Takes the place of the network's `get_image_features`, whose vision tower must be frozen."""

    def __init__(self, network: Any) -> None:
        self._encode = network.get_image_features
        self._features: LRUCache[bytes, Any] = LRUCache(REMEMBERED_BYTES, _size)
        update_wrapper(self, self._encode)  # `generate` picks its arguments by the signature
        network.get_image_features = self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        given = hashlib.sha256()
        for tensor in _tensors([arguments, options]):
            given.update(repr(tensor.shape).encode())
            given.update(
                tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data
            )
        if (features := self._features.get(key := given.digest())) is None:
            with torch.no_grad():
                features = self._encode(*arguments, **options)
            self._features[key] = features = _slim_copy(features)
        return _slim_copy(features)  # some networks replace its fields


def _slim_copy(features: Any) -> Any:
    """By attributes, since transformers may set one that is neither a field nor an item."""
    if getattr(features, "pooler_output", None) is None:
        return copy.copy(features)
    slim = type(features)()
    for name, value in vars(features).items():
        if value is not None and name not in UNREAD:
            slim[name] = value
    return slim


def _size(features: Any) -> int:
    """Capped, since the cache refuses what is larger than itself."""
    return min(sum(tensor.nbytes for tensor in _tensors(features)), REMEMBERED_BYTES)


def _tensors(value: Any) -> list[torch.Tensor]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, torch.Tensor) else []
