"""From whatever part of a released folder a user names to its two files."""

from pathlib import Path
from typing import NamedTuple

from cutline.core import hub
from cutline.core.errors import InputError
from cutline.models.description import DESCRIPTION

CONFIG, SERIALIZATION, BEST = "config.yaml", "serialization", "best.th"
DEEPEST = 3
"""As in `download/expt/nytimes/NAME`."""
MOST_LISTED = 30


class Release(NamedTuple):
    config: Path
    weights: Path


def find_release(path: Path) -> Release | None:
    """None if `path` is some other kind of model."""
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
