"""One batch's mean gradient, from parts that are taken in turn and by several processes."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from cutline.support import ranks, team


class Gradients:
    """Weighs every token of the batch alike, however the batch was divided."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._parameters = parameters
        self._total = 0.0
        self._count = 0
        self._divisor = 0

    def add(self, summed_loss: Tensor, count: int) -> None:
        # The whole count is not known yet. The first part's is, and often is the whole.
        self._divisor = self._divisor or count
        (summed_loss / max(self._divisor, 1)).backward()
        self._total += summed_loss.item()
        self._count += count

    def settle(self) -> tuple[float, int]:
        """Leave the mean in each parameter's `grad`. Gives the summed loss and its count."""
        has_gradient = [parameter.grad is not None for parameter in self._parameters]
        totals, counts, had = zip(
            *team.gather((self._total, self._count, has_gradient)), strict=True
        )
        count, gradients = sum(counts), []
        for parameter, *anywhere in zip(self._parameters, *had, strict=True):
            if parameter.grad is None and any(anywhere):
                parameter.grad = torch.zeros_like(parameter)
            if parameter.grad is not None:
                gradients.append(parameter.grad)
        if self._divisor != count:
            torch._foreach_mul_(gradients, self._divisor / count)
        if ranks.size() > 1:
            for sent in [torch.distributed.all_reduce(one, async_op=True) for one in gradients]:
                sent.wait()
        self._total, self._count, self._divisor = 0.0, 0, 0
        return sum(totals), count
