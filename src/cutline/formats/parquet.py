"""Rows streamed from a Parquet file, or from a folder of shards as Hugging Face writes them."""

import re
from itertools import chain
from pathlib import Path

from cutline.core.errors import InputError
from cutline.formats.records import Place
from cutline.formats.tables import Columns, Rows
from cutline.formats.values import SPLIT_NAMES

SUFFIXES = (".parquet", ".pq")
ROWS_AT_ONCE = 16  # each may hold a photo of many megabytes
_SHARD = re.compile(r"(?P<split>\w+)-\d+-of-(?P<count>\d+)(-[0-9a-f]+)?\.parquet")


def is_parquet(path: Path) -> bool:
    return bool(_shards(path)) if path.is_dir() else path.suffix.lower() in SUFFIXES


def is_undivided(path: Path) -> bool:
    """Hugging Face calls such a dataset "train". One shard is judged with those beside it."""
    shards = _shards(path if path.is_dir() else path.parent)
    is_shard = path.is_dir() or path in shards
    return is_shard and {name["split"] for name in shards.values()} == {"train"}


def parquet(path: Path, columns: Columns) -> Rows:
    by_split = _shards_by_split(path) if path.is_dir() else {path.name.partition("-")[0]: [path]}
    for name, files in by_split.items():
        split = SPLIT_NAMES.get(name.lower()) if _SHARD.fullmatch(files[0].name) else None
        if split and is_undivided(path):
            split = None
        for place, row in chain.from_iterable(_rows(file, columns) for file in files):
            yield place, row if row.get("split") not in (None, "") else row | {"split": split}


def _shards(folder: Path) -> dict[Path, re.Match[str]]:
    files = sorted([*folder.glob("*.parquet"), *folder.glob("data/*.parquet")])
    return {file: name for file in files if (name := _SHARD.fullmatch(file.name))}


def _shards_by_split(folder: Path) -> dict[str, list[Path]]:
    shards = _shards(folder)
    if not shards:
        raise InputError(
            f"{folder}: it holds no shards such as train-00000-of-00002.parquet. Name one file."
        )
    by_split: dict[str, list[Path]] = {}
    for file, name in shards.items():
        by_split.setdefault(name["split"], []).append(file)
    for split, files in by_split.items():
        if len(files) != (count := int(shards[files[0]]["count"])):
            raise InputError(
                f"{folder}: {split} has {count} shards, and {len(files)} are here. "
                "Download the split again, or name one file."
            )
    unknown = [split for split in by_split if split.lower() not in SPLIT_NAMES]
    if unknown and len(by_split) > 1:
        raise InputError(
            f"{by_split[unknown[0]][0]}: {unknown[0]} is not a split. Begin the names of its "
            "shards with train, val or test, or move them out."
        )
    return by_split


def _rows(file: Path, columns: Columns) -> Rows:
    import pyarrow as pa  # on use, since it is slow to load
    import pyarrow.parquet as pq

    try:
        with pq.ParquetFile(file, pre_buffer=False, buffer_size=2**20) as table:
            names = table.schema_arrow.names
            columns.require(file, names)
            matched = columns.match(Place(file, 1, "row"), names)
            wanted = list(dict.fromkeys(matched.values()))
            batches = table.iter_batches(ROWS_AT_ONCE, columns=wanted, use_threads=False)
            for number, row in enumerate(chain.from_iterable(b.to_pylist() for b in batches), 1):
                if any(value not in (None, "") for value in row.values()):
                    yield Place(file, number, "row"), {k: row[name] for k, name in matched.items()}
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise InputError(f"{file}: not a whole Parquet file ({error}). Export it again.") from None
