"""A trained model's weights, as safetensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from cutline.encoders.shelf import Shelf
from cutline.models.building import build_model
from cutline.models.description import DESCRIPTION, WEIGHTS, Description
from cutline.models.model import Model
from cutline.support.errors import CutlineError, InputError
from cutline.support.files import atomic_path
from cutline.support.progress import notice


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


def load_trained(folder: Path, description: Description, shelf: Shelf) -> Model:
    for name, revision in description.blueprint.revisions().items():
        if (trained_with := description.revisions.get(name)) != revision:
            notice(f"{name} is at {revision}, but {folder} was trained with {trained_with}.")
    model = build_model(description.blueprint, description.vocabulary, shelf, seed=0)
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
