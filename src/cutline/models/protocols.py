"""The two interfaces through which any model takes part in a study."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from PIL import Image

from cutline.conditions.conditioned import ConditionedSample

if TYPE_CHECKING:
    from torch import Tensor


@runtime_checkable
class Captioner(Protocol):
    """It may also have `log_probs(texts, images, captions)`, which gives for each caption a list
    of `(start, end, log-probability)`: one for each token, with its characters, in nats."""

    mask: str
    """What stands for one masked word in this model's input."""

    def generate(self, texts: Sequence[str], images: Sequence[Image.Image | None]) -> list[str]:
        """One caption for each article text and its photo."""
        ...


@runtime_checkable
class Trainable(Captioner, Protocol):
    """A captioner that is also a `torch.nn.Module`."""

    def loss(self, samples: Sequence[ConditionedSample]) -> "tuple[Tensor, int]":
        """The loss summed over the batch, and the count to divide it by (usually tokens)."""
        ...
