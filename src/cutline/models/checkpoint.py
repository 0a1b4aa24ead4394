"""From a blueprint to a model, and its trained weights as safetensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_model, save_model
from torch import nn

from cutline.core.errors import CutlineError, InputError
from cutline.core.files import atomic_path
from cutline.core.progress import notice
from cutline.models.adapters import OwnTrainable
from cutline.models.contexts import Contexts
from cutline.models.description import DESCRIPTION, WEIGHTS, Description
from cutline.models.encoder_decoder import EncoderDecoder
from cutline.models.encoders.pool import EncoderPool
from cutline.models.factory import find_factory
from cutline.models.mixture.model import Mixture
from cutline.models.model import Model, Trainable
from cutline.models.news_captioner import Kept, NewsCaptioner, Vocabulary
from cutline.models.settings import Blueprint, PretrainedSettings
from cutline.models.vision_language import VisionLanguageModel

# From a blueprint to a model.


def build_model(blueprint: Blueprint, kept: Kept | None, pool: EncoderPool, seed: int) -> Model:
    captioner = blueprint.captioner
    if captioner.factory:
        factory = find_factory(captioner.factory)
        pool.runtime.seed(seed)
        own = factory(vision=blueprint.image_encoder is not None, options=dict(captioner.options))
        if not (isinstance(own, nn.Module) and isinstance(own, Trainable)):
            raise InputError(
                f"{captioner.factory} must return a torch.nn.Module with `mask`, `loss` and "
                f"`generate`, but returned a {type(own).__name__}."
            )
        model: Model = OwnTrainable(own, pool)
    elif captioner.mixture:
        model = Mixture(blueprint, pool)
    elif captioner.pretrained:
        model = _pretrained(captioner.pretrained, blueprint, pool, seed)
    else:
        pool.subwords(captioner.text_encoder).require_bidirectional()
        # Loading an encoder draws random numbers, and only the first fit to use it would.
        Contexts(blueprint, pool)
        pool.runtime.seed(seed)
        vocabulary = Vocabulary(pool.subwords(captioner.text_encoder), kept)
        model = NewsCaptioner(blueprint, vocabulary, pool)
    model.module.to(pool.runtime.device)
    return model


def _pretrained(
    settings: PretrainedSettings, blueprint: Blueprint, pool: EncoderPool, seed: int
) -> Model:
    if settings.kind == "encoder_decoder":
        if blueprint.image_encoder:
            pool.image(blueprint.image_encoder)  # loading it draws random numbers
        pool.runtime.seed(seed)
        return EncoderDecoder(settings, blueprint, pool)
    model = VisionLanguageModel(settings, blueprint.captioner.decoding, pool)
    pool.runtime.seed(seed)
    model.add_adapters()
    return model


# A trained model's weights, as safetensors.


@contextmanager
def atomic_tensors(path: Path) -> Iterator[Path]:
    try:
        with atomic_path(path) as scratch:
            yield scratch
    except (SafetensorError, OSError) as error:
        raise CutlineError(
            f"{path} cannot be written ({error}). The last checkpoint is whole. Free some disk "
            "space, and run the same command to carry on."
        ) from error


def save_weights(model: Model, folder: Path) -> None:
    with atomic_tensors(folder / WEIGHTS) as scratch:
        save_model(model.module, str(scratch))


def load_trained(folder: Path, description: Description, pool: EncoderPool) -> Model:
    for name, revision in description.blueprint.revisions().items():
        if (trained_with := description.revisions.get(name)) != revision:
            notice(f"{name} is at {revision}, but {folder} was trained with {trained_with}.")
    model = build_model(description.blueprint, description.vocabulary, pool, seed=0)
    try:
        load_model(model.module, folder / WEIGHTS)
    except (SafetensorError, RuntimeError) as error:
        raise InputError.at(
            folder / WEIGHTS,
            None,
            f"damaged, or not the model that {DESCRIPTION} describes. "
            "Restore it from a copy, or train again.",
        ) from error
    model.module.eval()
    return model
