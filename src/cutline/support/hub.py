"""Pretrained models by hub id or folder: what is here, and fetching what is not.

Only safetensors weights and plain data files are fetched, so nothing is unpickled and no
model's own code is run.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest
from cutline.support.progress import notice

WEIGHTS = ["model.safetensors", "model-*.safetensors"]
DATA_FILES = ["*.json", "*.txt", "*.model", "*.jinja"]
REMEDY = (
    "Check the name, or run `cutline study --download --preset NAME` on a connected machine "
    "that shares this one's HF_HOME."
)


def local_folder(name: str, *, weights: bool = True) -> Path | None:
    """The model's folder if it is already on this machine. Never touches the network."""
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    folder = Path(name).expanduser()
    if not folder.is_dir():
        try:
            config = try_to_load_from_cache(name, "config.json")
        except HFValidationError:
            return None
        if not isinstance(config, str):
            return None
        folder = Path(config).parent
    has_weights = any(any(folder.glob(pattern)) for pattern in WEIGHTS)
    return folder if (folder / "config.json").is_file() and (has_weights or not weights) else None


def fetch(name: str, *, weights: bool = True, remedy: str = REMEDY) -> Path:
    """The model's folder, downloaded first if need be."""
    return local_folder(name, weights=weights) or _download(name, weights, remedy)


def fetch_with(name: str, *files: str) -> Path:
    """The model's folder, with one of `files`: another program may have cached only its weights."""
    folder = fetch(name, weights=False)
    if not any((folder / file).is_file() for file in files) and not is_folder(name):
        folder = _download(name, weights=False)
    if not any((folder / file).is_file() for file in files):
        raise InputError(
            f"{name} has no {' or '.join(files)}. Check that it is the right kind of model, and "
            "save its tokenizer or image processor beside it."
        )
    return folder


def is_folder(name: str) -> bool:
    return Path(name).expanduser().is_dir()


def fetch_all(names: Iterable[str]) -> None:
    """Make sure of every model before work starts, and list all that cannot be had."""
    problems = []
    for name in dict.fromkeys(names):
        try:
            fetch(name)
        except InputError as error:
            problems.append(f"  {error}")
    if problems:
        raise InputError("\n".join(["Pretrained weights are missing:", *problems]))


def revision(name: str) -> str:
    """The hub commit of a downloaded model, or a digest of a folder's files."""
    folder = fetch(name, weights=False)
    if folder.parent.name == "snapshots":
        return folder.name
    files = sorted(file for pattern in WEIGHTS + DATA_FILES for file in folder.glob(pattern))
    return digest([(file.name, file_digest(file)) for file in files])


def _download(name: str, weights: bool, remedy: str = REMEDY) -> Path:
    import huggingface_hub
    from huggingface_hub.utils import disable_progress_bars

    if Path(name).is_absolute() and not is_folder(name):
        raise InputError(
            f"{name}: no such folder. Put it back, or name its new place in the preset and run "
            "`train` or `study` again."
        )
    if is_folder(name):
        raise InputError(
            f"{name}: the folder needs config.json and model.safetensors. "
            "Save the model there with `save_pretrained`."
        )
    if huggingface_hub.is_offline_mode():
        raise InputError(f"{name}: not on this machine, and HF_HUB_OFFLINE is set. {remedy}")
    notice(f"Downloading {name}")
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        huggingface_hub.snapshot_download(
            name, allow_patterns=DATA_FILES + (WEIGHTS if weights else []), ignore_patterns="*/*"
        )
    except Exception as error:  # the hub's client raises its HTTP library's errors as they are
        cause = type(error).__name__
        raise InputError(f"{name}: could not be downloaded ({cause}). {remedy}") from error
    folder = local_folder(name, weights=weights)
    if folder is None:
        raise InputError(
            f"{name}: no safetensors weights could be downloaded, and cutline does not unpickle "
            f"other kinds. {remedy}"
        )
    return folder
