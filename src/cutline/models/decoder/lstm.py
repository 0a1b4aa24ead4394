"""The recurrent baseline: stacked LSTM cells that are fed their own attended output."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from cutline.encoders.cache import Features
from cutline.models.decoder.linear import weight_normed
from cutline.models.decoder.state import State
from cutline.models.settings import DecoderSettings

INITIAL_RANGE = 0.1


class DotAttention(nn.Module):
    """Pools the raw context by unscaled dot products."""

    def __init__(self, width: int, context_width: int) -> None:
        super().__init__()
        self.query = weight_normed(width, context_width)
        self.output = weight_normed(context_width + width, width)

    def forward(self, top: Tensor, state: State) -> Tensor:  # (batch, width)
        context, is_padding = state.fixed[self]  # (batch, positions, context width)
        scores = (self.query(top)[:, None] @ context.mT).masked_fill(
            is_padding[:, None], -torch.inf
        )
        pooled = (scores.softmax(-1) @ context)[:, 0]
        return self.output(torch.cat([pooled, top], dim=-1)).tanh()


class LstmBody(nn.Module):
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
