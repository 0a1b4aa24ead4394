"""JoGANIC's multi-span text reading: a text longer than the encoder's window."""

from itertools import islice

import torch
from torch import Tensor

from cutline.conditions.context import OVERLAP, SPECIAL_TOKENS, ContextSettings
from cutline.encoders.base import FrozenEncoder
from cutline.encoders.subwords import Subwords
from cutline.encoders.text import TextEncoder


class WindowedText(FrozenEncoder[str]):
    """Gives what `TextEncoder` does, with one start and one end token around all the windows."""

    def __init__(self, text: TextEncoder, subwords: Subwords, context: ContextSettings) -> None:
        super().__init__(text.runtime, text.cache)
        self.width, self.layers, self.items_per_call = text.width, text.layers, text.items_per_call
        self._text, self._subwords, self._context = text, subwords, context

    def _encode(self, items: list[str]) -> list[Tensor]:
        windows = list(map(self._windows, items))
        encoded = iter(self._text.encode_ids([ids for text in windows for ids in text]))
        return [_joined(*islice(encoded, len(text))) for text in windows]

    def _windows(self, text: str) -> list[list[int]]:
        start, *ids, end = self._subwords.ids(text, self._context.span)
        size = self._context.tokens - SPECIAL_TOKENS
        firsts = range(0, max(len(ids) - OVERLAP, 1), size - OVERLAP)
        return [[start, *ids[first : first + size], end] for first in firsts]


def _joined(states: Tensor, *windows: Tensor) -> Tensor:  # each (layers, tokens, width)
    for window in windows:
        shared = (states[:, -1 - OVERLAP : -1] + window[:, 1 : 1 + OVERLAP]) / 2
        states = torch.cat([states[:, : -1 - OVERLAP], shared, window[:, 1 + OVERLAP :]], dim=1)
    return states
