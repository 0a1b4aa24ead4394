"""A newsroom's own archive: saved web pages, and a photo desk's folders.

The readers are imported on use, so that commands which need neither start quickly.
"""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from cutline.corpus.records import Item
from cutline.importers.archives import folders
from cutline.importers.source import Source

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
    from cutline.importers.archives.metadata import Describer

    describe = Describer()
    return any(describe(photo).caption for photo in islice(photos, PHOTOS_TRIED))


def read_pages(source: Source) -> Iterator[Item]:
    from cutline.importers.archives import pages

    return pages.read(source)


def read_desk(source: Source) -> Iterator[Item]:
    from cutline.importers.archives import desk

    return desk.read(source)
