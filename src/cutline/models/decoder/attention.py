"""Tell's attention over one context, and what a decoder remembers between calls."""

from dataclasses import dataclass, field
from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.parametrizations import weight_norm

from cutline.models.encoders.base import Features

Slots = dict[nn.Module, tuple[Tensor, ...]]

QUERY, KEY, VALUE = range(3)
FOLD_BELOW = 0.7
"""Folding takes more and smaller products, so its arithmetic must be under this share."""


def weight_normed(inputs: int, outputs: int, *, bias: bool = True) -> nn.Module:
    """This and `xavier` are initialised as Tell's linear layers are."""
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.normal_(layer.weight, std=inputs**-0.5)
    if bias:
        nn.init.zeros_(layer.bias)
    return weight_norm(layer)


def xavier(inputs: int, outputs: int, *, bias: bool = True) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=bias)
    nn.init.xavier_uniform_(layer.weight)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


@dataclass
class State:
    """Tensors filed under the module that owns them, each with the batch as its first axis.

    A full pass and a single step run the same code: the first is one call on a fresh state.
    """

    fixed: Slots = field(default_factory=dict)
    """Made once from the contexts, so equal for all beams of a sample."""
    running: Slots = field(default_factory=dict)
    """Depends on the tokens so far."""
    length: int = 0

    def select(self, rows: Tensor, *, same_samples: bool = False) -> None:
        """Keep `rows`. If each stays with its sample, the large fixed part need not move."""
        selected = cache(lambda tensor: tensor[rows])  # layers share a context, and go on sharing
        for slots in (self.running,) if same_samples else (self.running, self.fixed):
            for owner, tensors in slots.items():
                slots[owner] = tuple(map(selected, tensors))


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

    def start(self, context: Features, queries: int, state: State) -> None:
        """Project the context once for all steps, unless folding is cheaper for so few queries."""
        batch, positions, _ = context.values.shape
        is_visible = context.values.new_ones(batch, 1, 1, positions + 2, dtype=torch.bool)
        if context.is_padding is not None:
            is_visible[:, 0, 0, :positions] = ~context.is_padding
        width = self.output.in_features
        if queries * (width + self.heads * positions) < FOLD_BELOW * positions * width:
            state.fixed[self] = (context.values, is_visible)
            return
        slots = []
        for role, extra in ((KEY, self.extra_key), (VALUE, self.extra_value)):
            projected = F.linear(context.values, *self._projection(role))
            extras = F.pad(extra, (0, 0, 0, 1)).to(projected.dtype).expand(batch, -1, -1)
            with_extras = torch.cat([projected, extras], dim=1)  # (batch, positions + 2, width)
            slots.append(split_heads(with_extras, self.heads).contiguous())
        state.fixed[self] = (*slots, is_visible)

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        *slots, is_visible = state.fixed[self]
        queries = split_heads(F.linear(x, *self._projection(QUERY)), self.heads)
        dropout = self.dropout * self.training
        if len(slots) == 1:
            return self.output(self._folded(queries, slots[0], is_visible, dropout))
        return self.output(attend(queries, slots[0], slots[1], is_visible, dropout))

    def _folded(
        self, queries: Tensor, context: Tensor, is_visible: Tensor, dropout: float
    ) -> Tensor:
        """As `attend`, with the key projection moved to the queries and the value's to the result.

        q · (Wc + b) is (qW) · c + q · b, and a weighted sum of Wc + b is W(sum) + b(weights).
        """
        batch, heads, time, head_width = queries.shape
        (key_weight, key_bias), (value_weight, value_bias) = map(self._projection, (KEY, VALUE))
        queries = queries * head_width**-0.5
        reaching = _by_head(queries, key_weight.unflatten(0, (heads, -1)))
        scores = (reaching.flatten(1, 2) @ context.mT).view(batch, heads, time, -1)
        # Softmax ignores a shift, so the two extra slots lose the bias in place of all gaining it.
        extra_keys = F.pad(self.extra_key[0], (0, 0, 0, 1)) - key_bias  # (2, width)
        extra_scores = _by_head(queries, split_heads(extra_keys[None], heads)[0].mT)
        scores = torch.cat([scores, extra_scores], dim=-1).masked_fill(~is_visible, -torch.inf)
        weights = F.dropout(scores.softmax(-1), dropout)  # (batch, heads, time, positions + 2)

        on_context, on_extra = weights[..., :-2].contiguous(), weights[..., -2, None]
        pooled = (on_context.flatten(1, 2) @ context).view(batch, heads, time, -1)
        values = _by_head(pooled, value_weight.unflatten(0, (heads, -1)).mT)
        values = values + on_context.sum(-1, keepdim=True) * value_bias.view(heads, 1, -1)
        values = values + on_extra * self.extra_value.view(heads, 1, -1)
        return values.transpose(1, 2).flatten(2)

    def _projection(self, role: int) -> tuple[Tensor, Tensor]:
        weights = self.weights[0].chunk(3) if len(self.weights) == 1 else self.weights
        return weights[role], self.bias.chunk(3)[role]


def _by_head(vectors: Tensor, matrices: Tensor) -> Tensor:
    """(batch, heads, time, m) times (heads, m, n), with no copy of the matrices for each sample."""
    batch, heads, time, _ = vectors.shape
    products = vectors.transpose(0, 1).flatten(1, 2) @ matrices
    return products.view(heads, batch, time, -1).transpose(0, 1).contiguous()
