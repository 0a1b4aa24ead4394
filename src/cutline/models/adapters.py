"""A user's `Captioner` or `Trainable` as a `Model`. What it gives back is checked here."""

import math
from typing import TYPE_CHECKING, Any

from cutline.core.errors import InputError
from cutline.formats.generations import TokenLogProb
from cutline.models.model import Model, Samples

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cutline.models.encoders.pool import EncoderPool


class OwnCaptioner(Model):
    def __init__(self, captioner: Any) -> None:
        self._own, self._name = captioner, type(captioner).__name__
        self.mask, self.can_score = captioner.mask, hasattr(captioner, "log_probs")

    def generate(self, samples: Samples) -> list[str]:
        captions = self._own.generate([s.text for s in samples], [s.image for s in samples])
        is_list = isinstance(captions, list | tuple) and len(captions) == len(samples)
        if not (is_list and all(isinstance(caption, str) for caption in captions)):
            raise InputError(
                f"{self._name}.generate must return one string for each of its "
                f"{len(samples)} texts."
            )
        return list(captions)

    def score(self, samples: Samples) -> list[list[TokenLogProb]]:
        found = self._own.log_probs(
            [s.text for s in samples], [s.image for s in samples], [s.caption for s in samples]
        )
        try:
            scored = [
                [(int(start), int(end), float(value)) for start, end, value in tokens]
                for _, tokens in zip(samples, found, strict=True)
            ]
        except (TypeError, ValueError):
            raise InputError(
                f"{self._name}.log_probs must return, for each caption, a list of "
                "(start, end, log-probability)."
            ) from None
        if not all(math.isfinite(value) for tokens in scored for *_, value in tokens):
            raise ValueError("a log-probability is not finite")
        return scored


class OwnTrainable(OwnCaptioner):
    pool: "EncoderPool"

    def __init__(self, module: "nn.Module", pool: "EncoderPool") -> None:
        super().__init__(module)
        self.pool = pool

    @property
    def module(self) -> "nn.Module":
        return self._own

    def generate(self, samples: Samples) -> list[str]:
        import torch

        self.module.eval()
        with torch.no_grad(), self.pool.runtime.seeded(0):  # it may sample
            return super().generate(samples)

    def loss(self, samples: Samples) -> "tuple[Tensor, int]":
        result = self._own.loss(samples)
        if not (isinstance(result, tuple) and len(result) == 2 and hasattr(result[0], "backward")):
            raise InputError(
                f"{self._name}.loss must return a pair: the summed loss as a tensor, and the "
                "count to divide it by."
            )
        return result[0], int(result[1])
