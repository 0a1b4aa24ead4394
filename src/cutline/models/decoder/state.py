"""What a decoder remembers between calls."""

from dataclasses import dataclass, field
from functools import cache

from torch import Tensor, nn

Slots = dict[nn.Module, tuple[Tensor, ...]]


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
