"""Encoding each distinct image once inside a Hugging Face vision-language model."""

import copy
import hashlib
from functools import update_wrapper
from typing import Any

import torch

REMEMBERED_BYTES = 1_000_000_000


class ImageMemo:
    """Takes the place of the network's `get_image_features`, whose vision tower must be frozen."""

    def __init__(self, network: Any) -> None:
        self._encode = network.get_image_features
        self._features: dict[bytes, tuple[Any, int]] = {}
        self._bytes = 0
        update_wrapper(self, self._encode)  # `generate` picks its arguments by the signature
        network.get_image_features = self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        given = hashlib.sha256()
        for tensor in _tensors([arguments, options]):
            given.update(repr(tensor.shape).encode())
            given.update(
                tensor.detach().cpu().contiguous().flatten().view(torch.uint8).numpy().data
            )
        if (key := given.digest()) not in self._features:
            with torch.no_grad():
                features = self._encode(*arguments, **options)
            if getattr(features, "pooler_output", None) is not None:
                # The language model reads only the projected features; the rest is far larger.
                unread = ("last_hidden_state", "hidden_states", "attentions")
                kept = {name: value for name, value in features.items() if name not in unread}
                features = type(features)(**kept)
            size = sum(tensor.nbytes for tensor in _tensors(features))
            self._features[key] = features, size
            self._bytes += size
        self._features[key] = latest = self._features.pop(key)
        while self._bytes > REMEMBERED_BYTES:
            self._bytes -= self._features.pop(next(iter(self._features)))[1]
        return copy.copy(latest[0])  # some networks replace its fields


def _tensors(value: Any) -> list[torch.Tensor]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return [tensor for part in value for tensor in _tensors(part)]
    return [value] if isinstance(value, torch.Tensor) else []
