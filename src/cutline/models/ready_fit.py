"""A captioner with nothing left to train, and what it takes to show it a sample."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from cutline.annotate.annotators import Annotators
from cutline.conditions.context import ContextSettings
from cutline.conditions.registry import ProbeSettings, condition_named
from cutline.conditions.source import Reader, Subset
from cutline.conditions.view import Step, View, Wants
from cutline.models.description import DESCRIPTION, WEIGHTS, Description
from cutline.models.model import Model
from cutline.models.shipped_settings import decoding_marks
from cutline.support.files import digest, file_digest

if TYPE_CHECKING:
    from cutline.encoders.shelf import Shelf


def rough_tokens(text: str) -> int:
    """For a model whose tokenizer is unknown."""
    return math.ceil(len(text.encode()) / 4)


@dataclass(frozen=True, kw_only=True)
class ReadyFit:
    model: Model
    name: str
    key: str
    """Changes with anything that changes its replies."""
    wants: Wants
    context: ContextSettings
    count_tokens: Callable[[str], int] = rough_tokens
    batch_size: int = 1
    concurrency: int = 1
    details: Mapping[str, str] = field(default_factory=dict)
    may_change_unseen: bool = False
    """Whether it may load weights that `key` knows nothing of."""
    needs_photo: bool = False
    trained_on: str | None = None
    """A corpus's fingerprint."""
    condition: str = "original"
    """It was trained under this, with the three below, and is always tested under it too."""
    seed: int = 0
    probes: ProbeSettings = field(default_factory=ProbeSettings)
    annotators: Annotators = field(default_factory=lambda: Annotators(None))

    @classmethod
    def load(cls, folder: Path, description: Description, shelf: "Shelf") -> "ReadyFit":
        from cutline.models.checkpoint import load_trained

        model, blueprint = load_trained(folder, description, shelf), description.blueprint
        captioner, revisions = blueprint.captioner, blueprint.revisions()
        files = [file_digest(folder / name) for name in (DESCRIPTION, WEIGHTS)]
        decoding = captioner.decoding
        marks = decoding_marks(captioner.pretrained, decoding)
        return cls(
            model=model,
            name=description.name,
            key=digest(files, revisions, decoding.model_dump(), shelf.runtime.uses_bf16, *marks),
            wants=blueprint.wants(model.mask),
            context=captioner.context,
            count_tokens=shelf.subwords(captioner.text_encoder).count,
            batch_size=captioner.decoding.batch_size,
            details={Path(name).name: revision for name, revision in revisions.items()},
            needs_photo=blueprint.image_encoder is not None,
            trained_on=description.training.get("corpus"),
            condition=description.condition,
            seed=description.seed,
            probes=blueprint.probes,
            annotators=Annotators(
                blueprint.tagger,
                blueprint.detector,
                str(shelf.runtime.device),
                lambda: shelf.runtime.uses_bf16,
            ),
        )

    def reader(self, subset: Subset) -> Reader:
        return Reader(subset, self.context, self.count_tokens, self.annotators)

    def view(self, reader: Reader, *first: Step) -> View:
        """The test split under the steps given, and then under the fit's own condition."""
        own = Step(condition_named(self.condition), reader, self.probes, self.seed)
        return View("test", self.wants, *first, own)
