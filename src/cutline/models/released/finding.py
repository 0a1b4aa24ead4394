"""Finding a release's two files, and its converted folder in the cache. It imports no torch."""

from pathlib import Path

from safetensors import SafetensorError

from cutline.core import hub
from cutline.core.errors import CutlineError, InputError
from cutline.core.files import cache_folder, digest, file_digest
from cutline.core.locks import locked
from cutline.models.description import DESCRIPTION, is_finished
from cutline.models.released.configuration import Release, read_configuration

CONFIG, SERIALIZATION, BEST = "config.yaml", "serialization", "best.th"
DEEPEST = 3
"""As in `download/expt/nytimes/NAME`."""
MOST_LISTED = 30
CONVERSION_VERSION = 1
TEXT_ENCODER = "FacebookAI/roberta-large"
"""Tell's code loads this whatever its configuration names, and never trains it."""


def find_release(path: Path) -> Release | None:
    """From whatever part of it a user names. None if `path` is some other kind of model."""
    if path.suffix == ".th" and path.is_file():
        return Release(_config_of(path), path)
    if path.suffix in (".yaml", ".yml") and path.is_file():
        return _release_of(path)
    if not path.is_dir() or (path / DESCRIPTION).is_file():
        return None
    if weights := _weights_in(path):
        return Release(_config_of(weights), weights)
    if (path / hub.CONFIG).is_file():
        return None
    if (path / CONFIG).is_file():
        return _release_of(path / CONFIG)
    _refuse_a_collection(path)
    return None


def cached_folder(release: Release) -> Path:
    """By content, so a changed file is converted again and a moved one is not."""
    stated, cache = read_configuration(release.config), cache_folder().absolute() / "released"
    # The description names the ResNet by its path, so a cache that has moved starts afresh.
    made_with = [CONVERSION_VERSION, TEXT_ENCODER, str(cache)]
    key = digest(stated.model_dump(), file_digest(release.weights), made_with)
    return cache / f"{stated.name.replace('/', '.')}.{key}"


def converted(release: Release) -> Path:
    """An ordinary model folder, made first if need be."""
    if is_finished(folder := cached_folder(release)):
        return folder
    from cutline.models.released.converting import convert

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.parent / ".lock"):
            if not is_finished(folder):  # another process may have done it meanwhile
                convert(release, TEXT_ENCODER, folder)
    except (OSError, SafetensorError) as error:
        raise CutlineError(
            f"{folder} cannot be written ({error}). Set CUTLINE_CACHE to a folder with 1 GB free."
        ) from error
    return folder


def _weights_in(folder: Path) -> Path | None:
    return next(filter(Path.is_file, [folder / SERIALIZATION / BEST, folder / BEST]), None)


def _config_of(weights: Path) -> Path:
    folder = weights.absolute().parent
    for place in [folder.parent, folder] if folder.name == SERIALIZATION else [folder]:
        if (place / CONFIG).is_file():
            return place / CONFIG
    raise InputError(
        f"{weights} has no {CONFIG} to say which model it is. Keep them as Tell's authors do: "
        f"NAME/{CONFIG} and NAME/{SERIALIZATION}/{BEST}."
    )


def _release_of(config: Path) -> Release:
    if weights := _weights_in(config.parent):
        return Release(config, weights)
    raise InputError(
        f"{config.parent} has {config.name} but no {SERIALIZATION}/{BEST}. Tell's repository has "
        "only the configurations: ask its authors for the weights, and put them there."
    )


def _refuse_a_collection(folder: Path) -> None:
    for depth in range(1, DEEPEST + 1):
        if found := sorted(folder.glob(f"{'*/' * depth}{SERIALIZATION}/{BEST}")):
            names = [f"  {file.parents[1]}" for file in found[:MOST_LISTED]]
            raise InputError("\n".join([f"{folder} holds Tell's checkpoints. Name one:", *names]))
