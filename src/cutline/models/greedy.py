"""Greedy decoding of prompts that were read one by one, in a batch that finished rows leave."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers.cache_utils import Cache, DynamicLayer

from cutline.models.prefill import Read


class _Layer(DynamicLayer):
    """Rows padded on the left, with room to grow: the library's layer is copied at every step."""

    def __init__(self, rows: Sequence[tuple[Tensor, Tensor]], length: int, room: int) -> None:
        super().__init__()
        keys = rows[0][0]
        self.dtype, self.device, self.is_initialized = keys.dtype, keys.device, True
        self._length = length
        self._both = keys.new_zeros(2, len(rows), keys.shape[1], length + room, keys.shape[3])
        for row, pair in enumerate(rows):
            for side, states in enumerate(pair):
                self._both[side, row, :, length - states.shape[2] : length] = states[0]
        self._show()

    def update(self, keys: Tensor, values: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        self._both[:, :, :, self._length] = torch.stack([keys[:, :, 0], values[:, :, 0]])
        self._length += 1
        return self._show()

    def keep(self, rows: list[int]) -> None:
        for place, row in enumerate(rows):
            if place != row:
                self._both[:, place] = self._both[:, row]
        self._both = self._both[:, : len(rows)]
        self._show()

    def _show(self) -> tuple[Tensor, Tensor]:
        self.keys, self.values = pair = self._both[:, :, :, : self._length].unbind()
        return pair  # type: ignore[return-value]


def greedy(
    logits_of: Callable[..., Tensor],
    prompts: Sequence[tuple[int, Read]],
    ends: Collection[int],
    max_tokens: int,
) -> list[list[int]]:
    """Each reply, with its end token, from its first token and its prompt, which is used up."""
    replies, reads = [[first] for first, _ in prompts], [read for _, read in prompts]
    lengths, device = [read.length for read in reads], reads[0].layers[0][0].device
    longest, layers = max(lengths), []
    while reads[0].layers:
        layers.append(_Layer([read.layers.pop(0) for read in reads], longest, max_tokens))
    cache, rows = Cache(layers=[*layers]), list(range(len(reads)))
    starts = longest - torch.tensor(lengths, device=device)[:, None]
    is_token = torch.arange(longest + max_tokens, device=device) >= starts  # (prompts, time)
    for step in range(1, max_tokens):
        if not (kept := _compacted([replies[row][-1] not in ends for row in rows])):
            break
        if len(kept) < len(rows):
            rows, is_token = [rows[place] for place in kept], is_token[kept]
            for layer in layers:
                layer.keep(kept)
        latest = [[replies[row][-1], reads[row].position + step - 1] for row in rows]
        ids, positions = torch.tensor(latest, device=device).split(1, dim=1)  # (rows, 1) each
        mask = is_token[:, : longest + step]
        logits = logits_of(cache, input_ids=ids, position_ids=positions, attention_mask=mask)
        for row, id in zip(rows, logits[:, -1].argmax(-1).tolist(), strict=True):
            replies[row].append(id)
    return replies


def _compacted(goes_on: list[bool]) -> list[int]:
    """The places that go on, with the last ones filling the gaps, so that few are moved."""
    kept = [place for place, it_does in enumerate(goes_on) if it_does]
    return [place if goes_on[place] else kept.pop() for place in range(len(kept))]
