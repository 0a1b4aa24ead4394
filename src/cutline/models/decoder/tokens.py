"""From token ids to vectors and back: adaptive embedding and softmax over one set of tables."""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cutline.models.decoder.attention import xavier
from cutline.models.encoders.runtime import upload

FIRST_POSITION = 2


def sinusoids(start: int, count: int, width: int, device: torch.device) -> Tensor:
    """(count, width): all the sines, then all the cosines."""
    half = width // 2
    rates = torch.exp(torch.arange(half, device=device) * (-math.log(10_000) / (half - 1)))
    angles = (torch.arange(count, device=device) + start + FIRST_POSITION)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class AdaptiveTokens(nn.Module):
    def __init__(self, size: int, cutoffs: Sequence[int], width: int, pad: int) -> None:
        super().__init__()
        self.pad = pad
        self.width = width
        self.bands = list(pairwise([0, *(cutoff for cutoff in cutoffs if cutoff < size), size]))
        self.tables = nn.ParameterList(
            torch.randn(end - start, width) * width**-0.5 for start, end in self.bands
        )
        for table in self.tables:
            nn.init.zeros_(table[0])
        self.inputs = nn.ModuleList(xavier(width, width, bias=False) for _ in self.bands)
        self.tails = nn.ModuleList(xavier(width, width, bias=False) for _ in self.bands[1:])
        self.clusters = xavier(width, len(self.tails), bias=False) if self.tails else None

    def embed(self, tokens: Tensor, start: int) -> Tensor:
        """(batch, time) ids, the first of them at index `start`, to (batch, time, width)."""
        vectors = sinusoids(start, tokens.shape[1], self.width, tokens.device)
        vectors = vectors * (tokens != self.pad)[..., None]
        for (first, end), table, project in zip(self.bands, self.tables, self.inputs, strict=True):
            in_band = (tokens >= first) & (tokens < end)
            rows = F.embedding((tokens - first) * in_band, table, padding_idx=0)
            vectors = vectors + project(rows) * (in_band[..., None] * self.width**0.5)
        return vectors

    def log_probs(self, hidden: Tensor) -> Tensor:
        """(..., width) to (..., vocabulary)."""
        head = self._head(hidden)
        words = self.bands[0][1]
        tails = [
            head[..., words + tail, None] + self._tail(hidden, tail)
            for tail in range(len(self.tails))
        ]
        return torch.cat([head[..., :words], *tails], dim=-1)

    def target_log_probs(self, hidden: Tensor, targets: Tensor) -> Tensor:
        """(tokens, width) and (tokens,) to (tokens,), touching only the bands that each needs.

        `targets` stay on the host, so that sorting them into bands never waits for the device.
        """
        words, device = self.bands[0][1], hidden.device
        head_targets = targets
        within_tail = torch.zeros(len(targets), device=device)
        for tail, (first, end) in enumerate(self.bands[1:]):
            in_band = (targets >= first) & (targets < end)
            head_targets = head_targets.masked_fill(in_band, words + tail)
            rows, wanted = upload(in_band.nonzero()[:, 0], device), targets[in_band, None] - first
            chosen = self._tail(hidden.index_select(0, rows), tail).gather(
                1, upload(wanted, device)
            )
            within_tail = within_tail.index_add(0, rows, chosen[:, 0])
        return (
            self._head(hidden).gather(1, upload(head_targets[:, None], device))[:, 0] + within_tail
        )

    def _head(self, hidden: Tensor) -> Tensor:
        logits = F.linear(hidden, self.tables[0])
        if self.clusters is not None:
            logits = torch.cat([logits, self.clusters(hidden)], dim=-1)
        return logits.log_softmax(-1, dtype=torch.float32)

    def _tail(self, hidden: Tensor, tail: int) -> Tensor:
        logits = F.linear(self.tails[tail](hidden), self.tables[tail + 1])
        return logits.log_softmax(-1, dtype=torch.float32)
