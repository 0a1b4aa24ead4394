"""A view as plain files, for a model in another environment."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.view import View
from cutline.support.errors import InputError
from cutline.support.files import atomic_path, remove_scratch, write_json
from cutline.support.locks import at_work
from cutline.support.progress import progress
from cutline.support.resources import cores

FORMAT_VERSION = 1
MANIFEST = "export.json"
INPUTS = "inputs.jsonl"
"""Written last, so it marks the export as whole."""
PHOTOS = "photos"
SAMPLES_AT_ONCE = 64


def write_inputs(view: View, folder: Path, settings: dict[str, Any], *, captions: bool) -> Path:
    """`settings` hold all that decides the files. The same ones resume."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. Give -o a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    has_files = any(not path.name.startswith(".") for path in folder.iterdir())
    if has_files and not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} holds other files and is not an export. Give -o a new folder.")

    def line(number: int, sample: ConditionedSample) -> str:
        # By number alone: an id may be no file name, and a photo's own would give a swap away.
        name = f"{PHOTOS}/input-{number:06}.png" if sample._photo else None
        if name and sample._photo and not (folder / name).is_file():
            image = sample._photo.load()
            with atomic_path(folder / name) as scratch:
                image.save(scratch, "PNG", compress_level=3, icc_profile=None)
        record = {"id": sample.id, "image": name, "context": sample.text}
        return json.dumps(record | ({"caption": sample.caption} if captions else {})) + "\n"

    with at_work(folder, None):
        _claim(folder, {"format_version": FORMAT_VERSION, **settings})
        with (
            atomic_path(folder / INPUTS) as scratch,
            scratch.open("w", encoding="utf-8", newline="") as file,
            ThreadPoolExecutor(cores()) as pool,
            progress("Writing inputs", len(view)) as advance,
        ):
            for index, batch in enumerate(view.batches(SAMPLES_AT_ONCE)):
                first = index * SAMPLES_AT_ONCE + 1
                file.writelines(pool.map(line, range(first, first + len(batch)), batch))
                advance(len(batch))
    return folder / INPUTS


def _claim(folder: Path, manifest: dict[str, Any]) -> None:
    if (path := folder / MANIFEST).is_file():
        try:
            stored = json.loads(path.read_bytes())
            is_ours = stored.keys() == manifest.keys()
        except (ValueError, AttributeError):
            stored, is_ours = None, False
        if stored != manifest:
            if not is_ours or (folder / INPUTS).exists():
                raise InputError(
                    f"{folder} holds an export with other settings or data. Give -o a new folder, "
                    "or delete that one."
                )
            for photo in (folder / PHOTOS).glob(
                "input-" + "[0-9]" * 6 + "*.png"
            ):  # of one that failed
                photo.unlink()
    for place in (folder, folder / PHOTOS):
        remove_scratch(place)
    write_json(path, manifest)
