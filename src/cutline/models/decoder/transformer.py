"""Tell's layers, and JoGANIC's parallel branches on top of them."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from cutline.conditions.templates import COMPONENTS
from cutline.encoders.cache import Features
from cutline.models.decoder.attention import ContextAttention
from cutline.models.decoder.linear import weight_normed
from cutline.models.decoder.mixers import AttentionOnAttention, DynamicConvolution
from cutline.models.decoder.state import State
from cutline.models.settings import DecoderSettings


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
