"""The source formats. To add one, write a reader that yields items and list it in FORMATS.

The readers are imported on use, so that commands which need neither start quickly.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from cutline.core.errors import InputError
from cutline.data.importers import dataset_files, goodnews, nytimes, visualnews
from cutline.formats import folders, parquet, plain
from cutline.formats.plain import Source
from cutline.formats.records import Item

# A newsroom's own archive: saved web pages, and a photo desk's folders.

PHOTOS_TRIED = 20


def is_pages(path: Path) -> bool:
    if not path.is_dir():
        return folders.is_page(path)
    pages = filter(folders.is_page, folders.walk(path))
    # Beside a table, a page is more likely a report on it, unless a browser saved the page.
    return any(map(folders.has_assets, pages) if folders.table_in(path) else pages)


def is_desk(path: Path) -> bool:
    if not path.is_dir():
        return False
    photos = filter(folders.is_photo, folders.walk(path))
    if not folders.table_in(path):
        return any(photos)
    # Photos without captions of their own belong to the table, which is the source to name.
    from cutline.formats.metadata.description import Describer

    describe = Describer()
    return any(describe(photo).caption for photo in islice(photos, PHOTOS_TRIED))


def read_pages(source: Source) -> Iterator[Item]:
    from cutline.data.importers import saved_pages

    return saved_pages.read(source)


def read_desk(source: Source) -> Iterator[Item]:
    from cutline.data.importers import photo_archive

    return photo_archive.read(source)


@dataclass(frozen=True)
class Format:
    recognises: Callable[[Path], bool]
    read: Callable[[Source], Iterator[Item]]
    dataset: str | None = None
    """The name in results, for a format that belongs to one dataset."""
    read_twice: bool = True
    """Check and count the whole source before any image work. Too slow for a huge archive."""
    options: tuple[str, ...] = ()
    """Which of `--column` and `--articles` it takes."""


def _plain(name: str, recognises: Callable[[Path], bool] | None = None) -> Format:
    rows, suffixes = plain.TABLES[name]
    return Format(
        recognises or (lambda path: path.suffix.lower() in suffixes),
        partial(plain.read, rows),
        options=("--column",),
    )


def _dataset(name: str, read: Callable[[Source], Iterator[Item]]) -> Format:
    return Format(dataset_files.recognises(name), read, dataset=name, read_twice=False)


def _is_wordpress(path: Path) -> bool:
    if path.suffix.lower() not in (".xml", ".wxr") or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"wordpress.org/export/" in file.read(65_536)


def _read_wordpress(source: Source) -> Iterator[Item]:
    from cutline.data.importers import wordpress  # on use, since it loads lxml

    return wordpress.read(source)


# The first to recognise a source reads it, so particular formats go above general ones.
FORMATS = {
    "nytimes": _dataset(dataset_files.NYTIMES, nytimes.read),
    "goodnews": _dataset(dataset_files.GOODNEWS, goodnews.read),
    "visualnews": _dataset(dataset_files.VISUALNEWS, visualnews.read),
    **{name: _plain(name) for name in ("jsonl", "json", "csv", "tsv", "xlsx")},
    "parquet": _plain("parquet", parquet.is_parquet),
    "wordpress": Format(_is_wordpress, _read_wordpress),
    # For pages, both options are refused with a pointer to `desk`.
    "pages": Format(is_pages, read_pages, options=("--articles", "--column")),
    "desk": Format(is_desk, read_desk, options=("--articles", "--column")),
}


def choose_format(source: Path, name: str | None) -> Format:
    choices = ", ".join(FORMATS)
    if name is not None:
        if name.lower() not in FORMATS:
            raise InputError(f"There is no format called {name!r}. Choose from {choices}.")
        return FORMATS[name.lower()]
    if known := recognised(source):
        return FORMATS[known]
    if not source.is_dir():
        raise InputError(
            f"{source}: the format is unknown. Save it as one of {', '.join(plain.TABLES)}, "
            f"or name its format with `cutline import --format` ({choices})."
        )
    # Files first: the table's own folder of images would pass for a desk's.
    shown = (path for path in source.iterdir() if not path.name.startswith("."))
    inside = next(filter(recognised, sorted(shown, key=lambda path: (path.is_dir(), path))), None)
    raise InputError(
        f"{source}: this folder is not a whole corpus. Name the file that lists the photos"
        + (f", such as {inside}." if inside else f" ({choices}).")
    )


def recognised(source: Path) -> str | None:
    return next((name for name, known in FORMATS.items() if known.recognises(source)), None)
