"""Where a release's converted folder is kept. Finding it imports no torch."""

from pathlib import Path

from safetensors import SafetensorError

from cutline.models.description import is_finished
from cutline.models.released.configuration import read_configuration
from cutline.models.released.finding import Release
from cutline.support.errors import CutlineError
from cutline.support.file_lock import locked
from cutline.support.files import cache_folder, digest, file_digest

CONVERSION_VERSION = 1
TEXT_ENCODER = "FacebookAI/roberta-large"
"""Tell's code loads this whatever its configuration names, and never trains it."""


def place_of(release: Release) -> Path:
    """By content, so a changed file is converted again and a moved one is not."""
    stated, cache = read_configuration(release.config), cache_folder().absolute() / "released"
    # The description names the ResNet by its path, so a cache that has moved starts afresh.
    made_with = [CONVERSION_VERSION, TEXT_ENCODER, str(cache)]
    key = digest(stated.model_dump(), file_digest(release.weights), made_with)
    return cache / f"{stated.name.replace('/', '.')}.{key}"


def converted(release: Release) -> Path:
    """An ordinary model folder, made first if need be."""
    if is_finished(folder := place_of(release)):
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
