"""What a trained model's folder says about itself. Written last, so it marks the fit as done."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from cutline.core import distributed
from cutline.core.errors import InputError
from cutline.core.files import write_json
from cutline.core.settings import Settings, describe
from cutline.core.version import __version__
from cutline.models.settings import Blueprint

FORMAT_VERSION = 1
DESCRIPTION = "model.json"
WEIGHTS = "model.safetensors"


class Description(Settings):
    format_version: int = FORMAT_VERSION
    cutline_version: str = __version__
    name: str
    blueprint: Blueprint
    condition: str = Field(pattern=r"^\w+$")
    """Never `module:function`, so that looking it up imports nothing."""
    seed: int
    revisions: dict[str, str]
    training: dict[str, Any]
    """How it was trained, and its losses. A record only: loading never reads it."""
    vocabulary: list[tuple[int, str]] | None


def is_finished(folder: Path) -> bool:
    return (folder / DESCRIPTION).is_file() and (folder / WEIGHTS).is_file()


def save_description(description: Description, folder: Path) -> None:
    write_json(folder / DESCRIPTION, description.model_dump(mode="json"))


def refresh(folder: Path, blueprint: Blueprint) -> None:
    """Bring a trained model up to date with what needs no retraining: decoding, and paths."""
    if distributed.is_leader() and is_finished(folder):
        stored = read_description(folder)
        if stored.blueprint != blueprint:
            changes = {"blueprint": blueprint, "revisions": blueprint.revisions()}
            save_description(stored.model_copy(update=changes), folder)


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    if not is_finished(folder):
        raise InputError(
            f"{folder} is not a trained model: it needs {DESCRIPTION} and {WEIGHTS}. Give a folder "
            "that `cutline train` finished, or one in a run's checkpoints/."
        )
    try:
        stored = json.loads(path.read_text(encoding="utf-8-sig"))
        if stored["format_version"] > FORMAT_VERSION:
            raise InputError.at(path, None, "a newer cutline wrote this model. Upgrade cutline.")
        return Description.model_validate(stored)
    except (ValueError, KeyError, TypeError) as error:
        cause = describe(error) if isinstance(error, ValidationError) else str(error)
        raise InputError.at(path, None, f"damaged ({cause}). Restore it from a copy.") from error
