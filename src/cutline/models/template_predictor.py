"""JoGANIC's guess at which components a caption will have."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from cutline.conditions.templates import COMPONENTS
from cutline.encoders.cache import Features


class TemplatePredictor(nn.Module):
    def __init__(self, contexts: Mapping[str, int], width: int, dropout: float) -> None:
        super().__init__()
        self.network = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(contexts["article"] + contexts.get("image", 0), width),
            nn.Tanh(),
            nn.Dropout(dropout),
            nn.Linear(width, len(COMPONENTS)),
        )

    def forward(self, contexts: Mapping[str, Features]) -> Tensor:
        """Logits, (batch, components), from the article's first token and the photo's mean."""
        summary = [contexts["article"].values[:, 0]]
        if "image" in contexts:
            summary.append(contexts["image"].values.mean(dim=1))
        return self.network(torch.cat(summary, dim=-1)).float()
