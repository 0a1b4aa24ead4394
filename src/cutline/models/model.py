"""The protocols of a user's captioner, and the interface of all in cutline. It needs no torch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, cast, runtime_checkable

from PIL import Image

from cutline.conditions.sample import ConditionedSample, Photo
from cutline.core.errors import InputError
from cutline.formats.generations import TokenLogProb

if TYPE_CHECKING:
    from torch import Tensor, nn

    from cutline.models.encoders.image import ImageEncoder
    from cutline.models.encoders.pool import EncoderPool


Samples = Sequence[ConditionedSample]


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


class CutOff(str):
    """A caption that reached its length limit before the model ended it."""


class Refusal(str):
    """The words in which a model declined to write a caption."""


class Model:
    """Only `generate` is a must. Training takes `loss`, and the rest do nothing by default."""

    mask = "___"
    can_score = False
    is_tiny = False
    """Its operations are too short to share among cores."""
    decodes_photos = False
    """It loads only those that it has no vector for, so the loader need not."""
    pool: "EncoderPool | None" = None
    """Its device and frozen encoders, if cutline runs it on one."""
    image_encoder: "ImageEncoder | None" = None
    """The frozen encoder that is all it sees of a photo. Without one it gets the whole frame."""

    def generate(self, samples: Samples) -> list[str]:
        raise NotImplementedError

    def score(self, samples: Samples) -> list[list[TokenLogProb]]:
        """The tokens of each sample's own caption."""
        raise NotImplementedError

    def reply(
        self, samples: Samples, scores: bool
    ) -> tuple[list[str], list[list[TokenLogProb]] | None]:
        """`generate` and, if it `scores`, `score`. A model may share work between the two."""
        return self.generate(samples), self.score(samples) if scores else None

    def reported_name(self) -> str | None:
        """The model that a server said had made this thread's last reply."""
        return None

    def loss(self, samples: Samples) -> "tuple[Tensor, int]":
        """Summed over the batch, and the count to divide it by."""
        raise NotImplementedError

    @property
    def module(self) -> "nn.Module":
        """What holds its weights."""
        return cast("nn.Module", self)

    @property
    def can_encode_ahead(self) -> bool:
        return False

    def resolution(self, image: Image.Image) -> str | None:
        """What it is given of a photo, in words."""
        size = self.image_encoder and self.image_encoder.settings.size
        return f"a centre crop of {size} × {size} pixels" if size else None

    def tokenize_ahead(self, samples: Samples) -> None:
        """On a loader's thread."""

    def encode_ahead(self, samples: Samples) -> None:
        """Into the cache, before it is needed. The last call has no samples."""

    def encode(self, samples: Samples) -> None:
        """Run the frozen encoders, whose work `loss` then finds ready."""


def photos_of(samples: Samples) -> list[Photo]:
    photos = [sample._photo for sample in samples if sample._photo]
    if len(photos) < len(samples):
        raise InputError("This model was trained with photos. Give one, or use a text-only model.")
    return photos
