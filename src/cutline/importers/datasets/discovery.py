"""Which dataset a file or folder holds, by its content."""

import os
from collections.abc import Callable
from itertools import islice
from pathlib import Path

from cutline.importers.datasets import mongodump
from cutline.importers.datasets.json_stream import opens_with_record
from cutline.support.errors import InputError

GOODNEWS, NYTIMES, VISUALNEWS = "GoodNews", "NYTimes800k", "VisualNews"
"""As the published results spell them."""
GOODNEWS_SPLITS = "img_splits.json"
SUFFIXES = frozenset({".json", ".gz", ".archive", ".dump", ""})
FILES_TRIED = 50  # a photo desk's folder may hold a JSON file for every photo


def recognises(dataset: str) -> Callable[[Path], bool]:
    def holds(path: Path) -> bool:
        found = _found(path)
        if len({name for _, name in found}) > 1:
            raise InputError(
                f"{path}: it holds {_listed(found)}. Name one file, or choose with --format."
            )
        return any(name == dataset for _, name in found)

    return holds


def main_file(path: Path, dataset: str) -> Path:
    """The file that lists the dataset's records: `path`, or the one in that folder."""
    if not _stands_for_folder(path):
        return path
    found = [(file, name) for file, name in _found(path) if name == dataset]
    if not found:
        raise InputError(f"{path}: the records of {dataset} are not here. Name their file.")
    if len(found) > 1:
        raise InputError(f"{path}: it holds {_listed(found)}. Name one of those files.")
    return found[0][0]


def databases(dump: Path) -> dict[str, str]:
    """The name of each dataset's database. It may have been restored under any name."""
    namespaces = mongodump.namespaces(dump)
    found: dict[str, str] = {}
    for database in (name for name, collection in namespaces if collection == "articles"):
        dataset = GOODNEWS if (database, "splits") in namespaces else NYTIMES
        if database == "goodnews" and dataset != GOODNEWS:
            raise InputError(f"{dump}: the collection splits is missing. Dump the whole database.")
        if dataset not in found or database in ("nytimes", "goodnews"):
            found[dataset] = database
    if not found:
        held = ", ".join(map(".".join, namespaces[:8])) or "nothing"
        raise InputError(
            f"{dump}: this dump has no collection called articles (it holds {held!r}). "
            f"Name the dump of {NYTIMES} or {GOODNEWS}."
        )
    return found


def database(dump: Path, dataset: str) -> str:
    found = databases(dump)
    if dataset not in found:
        raise InputError(f"{dump}: this is a dump of {next(iter(found))}. Leave out --format.")
    return found[dataset]


def _stands_for_folder(path: Path) -> bool:
    return path.is_dir() or path.name == GOODNEWS_SPLITS


def _found(path: Path) -> list[tuple[Path, str]]:
    if not _stands_for_folder(path):
        return [(path, dataset) for dataset in _datasets_in(path)]
    folder = path if path.is_dir() else path.parent
    tried = sorted(islice(filter(_may_list_records, folder.iterdir()), FILES_TRIED))
    return [(file, dataset) for file in tried for dataset in _datasets_in(file)]


def _may_list_records(file: Path) -> bool:
    is_images = file.name.lower().endswith(".tar.gz")
    return (
        file.suffix.lower() in SUFFIXES
        and not is_images
        and os.access(file, os.R_OK)
        and file.is_file()
    )


def _datasets_in(file: Path) -> list[str]:
    if mongodump.is_dump(file):
        return list(databases(file))
    if opens_with_record(file, dict, {"article", "images"}):
        return [GOODNEWS]
    if opens_with_record(file, list, {"caption", "image_path", "article_path"}):
        return [VISUALNEWS]
    return []


def _listed(found: list[tuple[Path, str]]) -> str:
    return " and ".join(f"{dataset} in {file.name}" for file, dataset in found)
