"""One batch's mean gradient, from parts that are taken in turn and by several processes."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor, nn

from cutline.support import ranks, team

BUCKET_BYTES = 100_000_000


class Gradients:
    """Weighs every token of the batch alike, however the batch was divided."""

    def __init__(self, parameters: Sequence[nn.Parameter]) -> None:
        self._parameters = parameters
        self._losses: list[Tensor] = []
        self._count = 0
        self._divisor = 0

    def add(self, summed_loss: Tensor, count: int) -> None:
        # The whole count is not known yet. The first part's is, and often is the whole.
        self._divisor = self._divisor or count
        (summed_loss / max(self._divisor, 1)).backward()
        self._losses.append(summed_loss.detach())
        self._count += count

    def settle(self) -> int:
        """Leave the mean in each parameter's `grad`, and give the count that it is over."""
        has_gradient = [parameter.grad is not None for parameter in self._parameters]
        counts, had = zip(*team.gather((self._count, has_gradient)), strict=True)
        count, gradients = sum(counts), []
        for parameter, *anywhere in zip(self._parameters, *had, strict=True):
            if parameter.grad is None and any(anywhere):
                parameter.grad = torch.zeros_like(parameter)
            if parameter.grad is not None:
                gradients.append(parameter.grad)
        if self._divisor != count:
            torch._foreach_mul_(gradients, self._divisor / count)
        if ranks.size() > 1:
            _sum_over_processes(gradients)
        self._count, self._divisor = 0, 0
        return count

    def take_losses(self) -> list[float]:
        """Every part's since the last call, from all processes. This waits for the device."""
        mine, self._losses = self._losses, []
        values = torch.stack([loss.reshape(()) for loss in mine]).tolist() if mine else []
        return [value for share in team.gather(values) for value in share]


def buckets(tensors: Sequence[Tensor], most_bytes: int = BUCKET_BYTES) -> Iterator[list[Tensor]]:
    """In order, each of one type. A tensor that is over the limit goes alone."""
    bucket: list[Tensor] = []
    for tensor in tensors:
        is_full = sum(one.nbytes for one in bucket) + tensor.nbytes > most_bytes
        if bucket and (is_full or tensor.dtype != bucket[0].dtype):
            yield bucket
            bucket = []
        bucket.append(tensor)
    yield bucket


def _sum_over_processes(gradients: Sequence[Tensor]) -> None:
    for bucket in buckets(gradients):
        flat = torch.cat([gradient.flatten() for gradient in bucket])
        torch.distributed.all_reduce(flat)
        parts = flat.split([gradient.numel() for gradient in bucket])
        for gradient, part in zip(bucket, parts, strict=True):
            gradient.copy_(part.view_as(gradient))
