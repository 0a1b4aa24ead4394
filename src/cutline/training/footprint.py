"""The memory that a fit holds between steps, and how much of that a device can spare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from torch import nn

from cutline.encoders.shelf import Shelf
from cutline.support import ranks
from cutline.training.fit import Fit

SHARE_FOR_FITS = 0.6
"""The rest is for what only one fit needs at a time: features, activations and gradients."""


@dataclass(frozen=True)
class Footprint:
    """In bytes."""

    weights: int
    learned: int
    stored: int
    """In a checkpoint, which leaves out a pretrained model's frozen weights."""

    @classmethod
    def of(cls, model: nn.Module) -> "Footprint":
        stored = {tensor.data_ptr(): tensor.nbytes for tensor in model.state_dict().values()}
        return cls(
            weights=sum(tensor.nbytes for tensor in (*model.parameters(), *model.buffers())),
            learned=sum(weight.nbytes for weight in model.parameters() if weight.requires_grad),
            stored=sum(stored.values()),
        )

    @property
    def moments(self) -> int:
        return 2 * self.learned

    @property
    def while_training(self) -> int:
        return self.weights + self.moments


def lockstep_budget(shelf: Shelf, memory_gb: float | None) -> int:
    if memory_gb is not None:
        return int(memory_gb * 1e9)
    free = shelf.runtime.free_bytes()
    if shelf.runtime.device.type != "cuda":  # the cache will grow into the same memory
        free //= ranks.local_size()
        free -= min(shelf.cache.budget_bytes - shelf.cache.used_bytes, free // 2)
    return int(SHARE_FOR_FITS * free)


def within_budget(fits: Sequence[Fit], size: Callable[[Fit], int], budget: int) -> list[list[Fit]]:
    """Groups in order. A fit that is over the budget by itself is still tried, alone."""
    groups: list[list[Fit]] = []
    room = 0
    for fit in fits:
        if not groups or size(fit) > room:
            groups.append([])
            room = budget
        groups[-1].append(fit)
        room -= size(fit)
    return groups
