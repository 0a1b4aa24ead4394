"""A captioner with nothing left to train, and what it takes to show it a sample."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from cutline.conditions.detector import Annotators
from cutline.conditions.plugins import conditions_named, selector_named
from cutline.conditions.reader import Reader, Subset
from cutline.conditions.registry import CONDITIONS, Condition, ProbeSettings
from cutline.conditions.selectors import ContextSettings
from cutline.conditions.view import Step, View, Wants
from cutline.core.errors import InputError
from cutline.core.files import digest, file_digest
from cutline.core.progress import notice
from cutline.models.description import DESCRIPTION, WEIGHTS, Description
from cutline.models.model import Model
from cutline.models.settings import decoding_marks

if TYPE_CHECKING:
    from cutline.models.encoders.pool import EncoderPool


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
    is_served: bool = False
    """Its replies may cost money, and vary with the server's load."""
    needs_photo: bool = False
    drafts: Literal["own", "describes", "whole"] = "own"
    """For an editor, it writes its own kind of caption, says what it sees, or is told the facts."""
    trained_on: str | None = None
    """A corpus's fingerprint."""
    condition: str = "original"
    """It was trained under this, with the three below, and is always tested under it too."""
    seed: int = 0
    probes: ProbeSettings = field(default_factory=ProbeSettings)
    annotators: Annotators = field(default_factory=lambda: Annotators(None))
    plugin: Condition | None = None
    """Its condition, if that is a user's own, whose name a later run may give to another."""

    @staticmethod
    def import_trusted(folder: Path, description: Description, trusted: str | None) -> None:
        """Find a checkpoint's plug-ins, if the user has named all its code again."""
        blueprint, context = description.blueprint, description.blueprint.captioner.context
        if set(blueprint.code) != {name.strip() for name in (trusted or "").split(",")} - {""}:
            flag = f"--factory {','.join(blueprint.code)}"
            remedy = f"If you trust that code, add {flag}" if blueprint.code else "Drop --factory"
            maker = " and ".join(blueprint.code) or "cutline itself"
            raise InputError(f"{folder} was built by {maker}. {remedy}.")
        selector = selector_named(context.selection)
        sources = [name for name in blueprint.plugins if name != selector]
        own = conditions_named([*sources, description.condition])[description.condition]
        for name, revision in (own.plugins | context.plugins).items():
            if revision != blueprint.plugins.get(name):
                notice(f"{name} has been edited since {folder} was trained with it.")

    @classmethod
    def load(cls, folder: Path, description: Description, pool: "EncoderPool") -> "ReadyFit":
        from cutline.models.checkpoint import load_trained

        model, blueprint = load_trained(folder, description, pool), description.blueprint
        captioner, revisions = blueprint.captioner, blueprint.revisions()
        files = [file_digest(folder / name) for name in (DESCRIPTION, WEIGHTS)]
        decoding, condition = captioner.decoding, CONDITIONS[description.condition]
        marks = decoding_marks(captioner.pretrained, decoding)
        return cls(
            model=model,
            name=description.name,
            key=digest(files, revisions, decoding.model_dump(), pool.runtime.uses_bf16, *marks),
            wants=blueprint.wants(model.mask),
            context=captioner.context,
            count_tokens=pool.subwords(captioner.text_encoder).count,
            batch_size=captioner.decoding.batch_size,
            details={Path(name).name: revision for name, revision in revisions.items()},
            needs_photo=blueprint.image_encoder is not None,
            trained_on=description.training.get("corpus"),
            condition=description.condition,
            plugin=None if condition.is_built_in else condition,
            seed=description.seed,
            probes=blueprint.probes,
            annotators=Annotators(
                blueprint.tagger,
                blueprint.detector,
                str(pool.runtime.device),
                lambda: pool.runtime.uses_bf16,
            ),
        )

    def reader(self, subset: Subset, annotators: Annotators | None = None) -> Reader:
        annotators, must_fit = annotators or self.annotators, self.trained_on is None
        return Reader(subset, self.context, self.count_tokens, annotators, must_fit=must_fit)

    def view(self, reader: Reader, *first: Step) -> View:
        """The test split under the steps given, and then under the fit's own condition."""
        own = Step(self.plugin or CONDITIONS[self.condition], reader, self.probes, self.seed)
        return View("test", self.wants, *first, own)
