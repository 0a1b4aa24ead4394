"""Tell's layers with their token mixers, JoGANIC's branches, and the recurrent baseline."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cutline.conditions.reader import COMPONENTS
from cutline.models.decoder.attention import (
    ContextAttention,
    State,
    attend,
    split_heads,
    weight_normed,
    xavier,
)
from cutline.models.encoders.base import Features
from cutline.models.settings import DecoderSettings

INITIAL_RANGE = 0.1


class DynamicConvolution(nn.Module):
    def __init__(self, width: int, heads: int, kernel: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.kernel = kernel
        self.dropout = nn.Dropout(dropout)
        self.gated_input = weight_normed(width, 2 * width)
        self.taps = nn.Linear(width, heads * kernel, bias=False)
        self.output = weight_normed(width, width)

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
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

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        projected = self.queries_keys_values(x).chunk(3, dim=-1)
        queries, keys, values = (split_heads(part, self.heads) for part in projected)
        if self in state.running:
            past_keys, past_values = state.running[self]
            keys, values = torch.cat([past_keys, keys], 2), torch.cat([past_values, values], 2)
        state.running[self] = (keys, values)
        is_visible = x.new_ones(x.shape[1], keys.shape[2], dtype=torch.bool).tril(state.length)
        attended = attend(queries, keys, values, is_visible, self.dropout * self.training)
        both = torch.cat([self.output(attended), x], dim=-1)
        return self.gate(both).sigmoid() * self.information(both)


class Layer(nn.Module):
    def __init__(self, settings: DecoderSettings, kernel: int, contexts: Mapping[str, int]) -> None:
        super().__init__()
        width, heads, dropout = settings.width, settings.heads, settings.dropout
        self.dropout = nn.Dropout(dropout)
        self.mixer = (
            DynamicConvolution(width, heads, kernel, dropout)
            if settings.mixer == "convolution"
            else AttentionOnAttention(width, heads, dropout)
        )
        self.mixer_norm = nn.LayerNorm(width)
        self.attentions = nn.ModuleDict(
            {name: ContextAttention(width, size, heads, dropout) for name, size in contexts.items()}
        )
        self.attention_norms = nn.ModuleDict({name: nn.LayerNorm(width) for name in contexts})
        self.fuse = weight_normed(width * len(contexts), width)
        self.expand = weight_normed(width, settings.feed_forward)
        self.contract = weight_normed(settings.feed_forward, width)
        self.final_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        x = self.mixer_norm(x + self.dropout(self.mixer(x, state)))
        attended = [
            self.attention_norms[name](x + self.dropout(attention(x, state)))
            for name, attention in self.attentions.items()
        ]
        y = self.fuse(torch.cat(attended, dim=-1))
        return self.final_norm(y + self.dropout(self.contract(self.expand(y).relu())))


class TransformerBody(nn.Module):
    def __init__(self, settings: DecoderSettings, contexts: Mapping[str, int]) -> None:
        super().__init__()
        shared = settings.kernels
        branches: tuple[int, ...] = ()
        if settings.templates != "none":
            shared, branches = shared[:-1], shared[-1:] * len(COMPONENTS)
        self.layers = nn.ModuleList(Layer(settings, kernel, contexts) for kernel in shared)
        self.branches = nn.ModuleList(Layer(settings, kernel, contexts) for kernel in branches)

    def start(
        self, contexts: Mapping[str, Features], queries: int, branch_weights: Tensor | None
    ) -> State:
        state = State()
        for path, module in self.named_modules():
            if isinstance(module, ContextAttention):
                module.start(contexts[path.rpartition(".")[2]], queries, state)
        if branch_weights is not None:
            state.fixed[self] = (branch_weights,)  # (batch, components)
        return state

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        for layer in self.layers:
            x = layer(x, state)
        if not self.branches:
            return x
        outputs = torch.stack([branch(x, state) for branch in self.branches], dim=1)
        return (outputs * state.fixed[self][0][:, :, None, None]).sum(dim=1)


class DotAttention(nn.Module):
    """Pools the raw context by unscaled dot products."""

    def __init__(self, width: int, context_width: int) -> None:
        super().__init__()
        self.query = weight_normed(width, context_width)
        self.output = weight_normed(context_width + width, width)

    def forward(self, top: Tensor, state: State) -> Tensor:  # (batch, width)
        context, is_padding = state.fixed[self]  # (batch, positions, context width)
        scores = self.query(top)[:, None] @ context.mT  # (batch, 1, positions)
        scores = scores.masked_fill(is_padding[:, None], -torch.inf)
        pooled = (scores.softmax(-1) @ context)[:, 0]
        return self.output(torch.cat([pooled, top], dim=-1)).tanh()


class LstmBody(nn.Module):
    """Stacked LSTM cells that are fed their own attended output."""

    def __init__(self, settings: DecoderSettings, contexts: Mapping[str, int]) -> None:
        super().__init__()
        width, depth = settings.lstm_width, len(settings.kernels)
        self.dropout = nn.Dropout(settings.dropout)
        inputs = [settings.width + width] + [width] * (depth - 1)
        self.cells = nn.ModuleList(nn.LSTMCell(size, width) for size in inputs)
        for parameter in self.cells.parameters():
            nn.init.uniform_(parameter, -INITIAL_RANGE, INITIAL_RANGE)
        # Each cell's hidden state, then each cell's memory.
        self.initial = nn.ParameterList(torch.zeros(1, width) for _ in range(2 * depth))
        self.attentions = nn.ModuleDict(
            {name: DotAttention(width, size) for name, size in contexts.items()}
        )
        self.fuse = weight_normed(width * len(contexts), width)
        self.output = weight_normed(width, settings.width, bias=False)

    def start(
        self, contexts: Mapping[str, Features], queries: int, branch_weights: Tensor | None
    ) -> State:
        state = State()
        for name, attention in self.attentions.items():
            values, is_padding = contexts[name]
            if is_padding is None:
                is_padding = values.new_zeros(values.shape[:2], dtype=torch.bool)
            elif name != "article":  # a sample with nothing in it pools zeros
                is_empty = is_padding.all(dim=1, keepdim=True)
                values, is_padding = values * ~is_empty[..., None], is_padding & ~is_empty
            state.fixed[attention] = (values, is_padding)
        initial = [tensor.expand(len(values), -1) for tensor in self.initial]
        state.running[self] = (torch.zeros_like(initial[0]), *initial)
        return state

    def forward(self, x: Tensor, state: State) -> Tensor:  # (batch, time, width)
        fed_back, *carried = state.running[self]
        hidden, memory = carried[: len(self.cells)], carried[len(self.cells) :]
        outputs = []
        for embedding in x.unbind(dim=1):
            below = torch.cat([embedding, fed_back], dim=-1)
            for depth, cell in enumerate(self.cells):
                inputs = self.dropout(below) if depth else below
                hidden[depth], memory[depth] = cell(inputs, (hidden[depth], memory[depth]))
                below = hidden[depth]
            attended = [attention(below, state) for attention in self.attentions.values()]
            fed_back = self.fuse(self.dropout(torch.cat(attended, dim=-1)))
            outputs.append(fed_back)
        state.running[self] = (fed_back, *hidden, *memory)
        return self.output(torch.stack(outputs, dim=1))
