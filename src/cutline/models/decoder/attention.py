"""Tell's attention over one context."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cutline.encoders.cache import Features
from cutline.models.decoder.linear import xavier
from cutline.models.decoder.state import State


def split_heads(vectors: Tensor, heads: int) -> Tensor:
    """(batch, positions, width) to (batch, heads, positions, width / heads)."""
    return vectors.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, is_visible: Tensor, dropout: float
) -> Tensor:
    """Inputs are split into heads; the result is (batch, time, width)."""
    pooled = F.scaled_dot_product_attention(queries, keys, values, is_visible, dropout)
    return pooled.transpose(1, 2).flatten(2)


class ContextAttention(nn.Module):
    """Adds two slots that are never masked: a learned key and value, and a zero one."""

    def __init__(self, width: int, context_width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        # Packing matters beyond storage: each tensor is initialised and clipped as a whole.
        shapes = [(width, width), (width, context_width), (width, context_width)]
        if context_width == width:
            shapes = [(3 * width, width)]
        self.weights = nn.ParameterList(nn.init.xavier_uniform_(torch.empty(s)) for s in shapes)
        self.bias = nn.Parameter(torch.zeros(3 * width))
        self.extra_key = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, 1, width)))
        self.extra_value = nn.Parameter(nn.init.xavier_normal_(torch.empty(1, 1, width)))
        self.output = xavier(width, width)

    def start(self, context: Features, state: State) -> None:
        """Project the context, once for all steps."""
        batch, positions, _ = context.values.shape
        slots = []
        for role, extra in ((1, self.extra_key), (2, self.extra_value)):
            projected = self._project(context.values, role)
            extras = F.pad(extra, (0, 0, 0, 1)).to(projected.dtype).expand(batch, -1, -1)
            slots.append(
                split_heads(torch.cat([projected, extras], dim=1), self.heads).contiguous()
            )
        is_visible = context.values.new_ones(batch, positions + 2, dtype=torch.bool)
        if context.is_padding is not None:
            is_visible[:, :positions] = ~context.is_padding
        state.fixed[self] = (*slots, is_visible[:, None, None])

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        keys, values, is_visible = state.fixed[self]
        queries = split_heads(self._project(x, 0), self.heads)
        return self.output(attend(queries, keys, values, is_visible, self.dropout * self.training))

    def _project(self, vectors: Tensor, role: int) -> Tensor:
        """Role 0, 1 or 2 gives queries, keys or values."""
        weights = self.weights[0].chunk(3) if len(self.weights) == 1 else self.weights
        return F.linear(vectors, weights[role], self.bias.chunk(3)[role])
