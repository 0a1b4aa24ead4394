"""From a blueprint to a model, and asking any model for captions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import nn

from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.view import Wants
from cutline.encoders.shelf import Shelf
from cutline.encoders.word_vectors import vectors_revision
from cutline.models.contexts import Contexts
from cutline.models.encoder_decoder import EncoderDecoder
from cutline.models.factory import factory_revision, find_factory
from cutline.models.news_captioner import NewsCaptioner
from cutline.models.protocols import Trainable
from cutline.models.replies import writer_of
from cutline.models.settings import Blueprint, PretrainedSettings
from cutline.models.vision_language import VisionLanguageModel
from cutline.models.vocabulary import Kept, Vocabulary
from cutline.support import hub
from cutline.support.errors import InputError

if TYPE_CHECKING:

    class Model(nn.Module, Trainable):
        """Both at once, which typing cannot otherwise say."""
else:
    Model = nn.Module


def build_model(blueprint: Blueprint, kept: Kept | None, shelf: Shelf, seed: int) -> Model:
    captioner = blueprint.captioner
    if captioner.factory:
        factory = find_factory(captioner.factory)
        shelf.runtime.seed(seed)
        model = factory(vision=blueprint.image_encoder is not None, options=dict(captioner.options))
        if not (isinstance(model, nn.Module) and isinstance(model, Trainable)):
            raise InputError(
                f"{captioner.factory} must return a torch.nn.Module with `mask`, `loss` and "
                f"`generate`, but returned a {type(model).__name__}."
            )
    elif captioner.pretrained:
        model = _pretrained(captioner.pretrained, blueprint, shelf, seed)
    else:
        # Loading an encoder draws random numbers, and only the first fit to use it would.
        Contexts(blueprint, shelf)
        shelf.runtime.seed(seed)
        vocabulary = Vocabulary(shelf.subwords(captioner.text_encoder), kept)
        model = NewsCaptioner(blueprint, vocabulary, shelf)
    return model.to(shelf.runtime.device)


def _pretrained(settings: PretrainedSettings, blueprint: Blueprint, shelf: Shelf, seed: int) -> Any:
    if settings.kind == "encoder_decoder":
        if blueprint.image_encoder:
            shelf.image(blueprint.image_encoder)  # loading it draws random numbers
        shelf.runtime.seed(seed)
        return EncoderDecoder(settings, blueprint, shelf)
    model = VisionLanguageModel(settings, blueprint.captioner.decoding, shelf.runtime)
    shelf.runtime.seed(seed)
    model.add_adapters()
    return model


def revisions(blueprint: Blueprint) -> dict[str, str]:
    """What exactly each named part is today."""
    captioner = blueprint.captioner
    found = {name: hub.revision(name) for name in blueprint.hub_models}
    if captioner.factory:
        found[captioner.factory] = factory_revision(captioner.factory)
    if captioner.external_vectors:
        found[captioner.external_vectors] = vectors_revision(captioner.external_vectors)
    return found


def wants_of(model: Model, blueprint: Blueprint, *, has_targets: bool) -> Wants:
    """A predicted template's true flags are given only for the loss, never for generation."""
    settings = blueprint.captioner.decoder
    return Wants(
        mask=model.mask,
        photo=blueprint.image_encoder is not None,
        crop=blueprint.crop,
        probes=blueprint.probes,
        entities=settings.entity_guidance,
        template=settings.templates == "oracle" or (has_targets and settings.templates != "none"),
    )


def loss_of(model: Model, samples: Sequence[ConditionedSample]) -> tuple[torch.Tensor, int]:
    result = model.loss(samples)
    if not (isinstance(result, tuple) and len(result) == 2 and torch.is_tensor(result[0])):
        raise InputError(
            f"{type(model).__name__}.loss must return a pair: the summed loss as a tensor, and "
            "the count to divide it by."
        )
    return result[0], int(result[1])


@torch.no_grad()
def write_captions(model: Model, samples: Sequence[ConditionedSample]) -> list[str]:
    model.eval()
    if isinstance(model, NewsCaptioner):
        return model.caption(samples)  # spares decoding the photos whose features are cached
    return writer_of(model)(samples)
