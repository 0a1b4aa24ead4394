"""How a layer looks back at the caption so far. Both map (batch, time, width) to the same."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cutline.models.decoder.attention import attend, split_heads
from cutline.models.decoder.linear import weight_normed, xavier
from cutline.models.decoder.state import State


class DynamicConvolution(nn.Module):
    def __init__(self, width: int, heads: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.kernel = kernel
        self.dropout = nn.Dropout(dropout)
        self.gated_input = weight_normed(width, 2 * width)
        self.taps = nn.Linear(width, heads * kernel, bias=False)
        self.output = weight_normed(width, width)

    def forward(self, x: Tensor, state: State) -> Tensor:
        time = x.shape[1]
        u = F.glu(self.gated_input(self.dropout(x)))
        taps = self.dropout(split_heads(self.taps(u), self.heads).softmax(-1))
        if self in state.running:
            window = torch.cat([*state.running[self], u], dim=1)
        else:
            window = F.pad(u, (0, 0, self.kernel - 1, 0))  # (batch, kernel - 1 + time, width)
        state.running[self] = (window[:, time:],)

        # Rereading padded rows at one less than their length shifts row t right by t, which
        # turns the convolution into one product with a band matrix.
        span = window.shape[1]
        band = F.pad(taps, (0, time)).flatten(2)[..., : time * span].unflatten(2, (time, span))
        mixed = band @ split_heads(window, self.heads)  # (batch, heads, time, width / heads)
        return self.output(mixed.transpose(1, 2).flatten(2))


class AttentionOnAttention(nn.Module):
    """Causal self-attention whose result is gated by the query."""

    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.dropout = dropout
        self.queries_keys_values = xavier(width, 3 * width)
        self.output = xavier(width, width)
        self.information = xavier(2 * width, width)
        self.gate = xavier(2 * width, width)

    def forward(self, x: Tensor, state: State) -> Tensor:
        projected = self.queries_keys_values(x).chunk(3, dim=-1)
        queries, keys, values = (split_heads(part, self.heads) for part in projected)
        if self in state.running:
            past_keys, past_values = state.running[self]
            keys, values = torch.cat([past_keys, keys], 2), torch.cat([past_values, values], 2)
        state.running[self] = (keys, values)
        is_visible = x.new_ones(x.shape[1], keys.shape[2], dtype=torch.bool).tril(state.length)
        attended = self.output(
            attend(queries, keys, values, is_visible, self.dropout * self.training)
        )
        both = torch.cat([attended, x], dim=-1)
        return self.gate(both).sigmoid() * self.information(both)
