"""JoGANIC's guess at which components a caption will have."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from cutline.conditions.templates import COMPONENTS
from cutline.encoders.cache import Features


class TemplatePredictor(nn.Module):
    def __init__(self, contexts: Mapping[str, int], width: int, dropout: float) -> None:
        super().__init__()
        summarised = ("article", "image", "entity_vectors")
        self.network = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(sum(contexts.get(name, 0) for name in summarised), width),
            nn.Tanh(),
            nn.Dropout(dropout),
            nn.Linear(width, len(COMPONENTS)),
        )

    def forward(self, contexts: Mapping[str, Features]) -> Tensor:
        """Logits, (batch, components), from the article's first token and the others' means."""
        summary = [contexts["article"].values[:, 0]]
        if "image" in contexts:
            summary.append(contexts["image"].values.mean(dim=1))
        if "entity_vectors" in contexts:
            summary.append(_mean(contexts["entity_vectors"]))
        return self.network(torch.cat(summary, dim=-1)).float()


def _mean(context: Features) -> Tensor:
    """(batch, width), which is zero for a sample with nothing in it."""
    values, is_padding = context
    if is_padding is None:
        return values.mean(dim=1)
    is_there = ~is_padding[..., None]
    return (values * is_there).sum(dim=1) / is_there.sum(dim=1).clamp(min=1)
