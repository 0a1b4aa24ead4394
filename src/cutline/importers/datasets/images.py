"""Finding the folder or archive that holds a dataset's images, before the dataset is read."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath

from cutline.corpus.records import Reason, Record, Skip, UnusableImage
from cutline.importers.datasets import tar_archive
from cutline.importers.image_folder import ImageFolder
from cutline.importers.screening import PATIENCE
from cutline.importers.source import Source
from cutline.support.errors import InputError
from cutline.support.progress import notice

FOLDERS_TRIED = 50
SIZES_SAMPLED = 8
CROP = 224, 224


@dataclass(frozen=True)
class Images:
    where: Path
    locate: Callable[[str], Path | bytes]
    found: Sequence[str]
    """Those of the first names that are here."""
    are_cropped: bool = False

    def attach(self, record: Record, name: str) -> Record | Skip:
        try:
            return replace(record, image=self.locate(name), image_is_cropped=self.are_cropped)
        except UnusableImage as problem:
            return Skip(record.place, problem.reason, record.id, problem.detail)


@contextmanager
def find_images(
    source: Source, names: Iterable[str], part_of: Callable[[str], str] = lambda _: ""
) -> Iterator[Images]:
    """The place that holds most of the first `names`. If none holds any, the import stops.

    A dataset that comes in parts may lack whole ones.
    """
    folder, wanted = source.images, list(dict.fromkeys(islice(names, PATIENCE)))
    inside, archives = ([], [folder.archive]) if folder.archive else _contents(folder.root)
    places = [_in_folder(folder, place, wanted) for place in inside]
    findings = [_describe_folder(place) for place in inside]
    with ExitStack() as stack:
        for path in archives:
            if any(2 * len(place.found) >= len(wanted) for place in places):
                break
            members = tar_archive.first_names(path, PATIENCE)
            findings.append(f"{path}, {_example(members)}")
            if len(members) < PATIENCE / 2 or _shapes(members) & _shapes(wanted):
                tar = stack.enter_context(tar_archive.open_archive(path, wanted, folder.scratch))
                places.append(Images(path, tar.locate, list(filter(tar.holds, wanted))))
        best = max(places, key=lambda place: len(place.found), default=None)
        if best is None or (wanted and not best.found):
            raise _not_found(source, wanted, inside, findings)
        parts = set(map(part_of, best.found))
        if 2 * len(best.found) < (expected := sum(part_of(name) in parts for name in wanted)):
            notice(
                f"Only {len(best.found):,} of the first {expected:,} images are in "
                f"{best.where}. The import will fail if over half of all are missing."
            )
        yield replace(best, are_cropped=_are_cropped(best))


def _contents(root: Path) -> tuple[list[Path], list[Path]]:
    """The folder with those directly in it, and its archives. Cropped images come first."""
    folders, archives = [], []
    with os.scandir(root) as entries:
        for entry in entries:
            if not entry.name.startswith("."):
                if entry.is_dir():
                    folders.append(Path(entry))
                elif entry.name.lower().endswith(tar_archive.SUFFIXES):
                    archives.append(Path(entry))

    def order(path: Path) -> tuple[bool, bool, Path]:
        return "processed" not in path.name, "image" not in path.name, path

    return [root, *sorted(folders, key=order)[:FOLDERS_TRIED]], sorted(archives, key=order)


def _in_folder(folder: ImageFolder, place: Path, wanted: Sequence[str]) -> Images:
    locate = partial(_locate, folder, place.relative_to(folder.root))
    found = []
    for name in wanted:
        with suppress(UnusableImage):
            locate(name)
            found.append(name)
    return Images(place, locate, found)


def _locate(folder: ImageFolder, inner: Path, name: str) -> Path:
    return folder.locate(f"{inner}/{name}" if inner.name else name)


def _are_cropped(images: Images) -> bool:
    """By size, since a dump may be given the full photos, and JSON the crops."""
    from cutline.corpus.photos import open_photo, pixel_limit

    sizes = []
    for image in map(images.locate, images.found[:SIZES_SAMPLED]):
        # A damaged photo is reported when its turn comes.
        with suppress(Exception), pixel_limit(), open_photo(image) as opened:
            sizes.append(opened.size)
    return 2 * sizes.count(CROP) > len(sizes)


def _shapes(names: Iterable[str]) -> set[str]:
    """File names without their ids, which tell one dataset's archive from another's at once."""
    return {re.sub("[0-9a-f]+", "0", PurePosixPath(name.replace("\\", "/")).stem) for name in names}


def _describe_folder(place: Path) -> str:
    try:
        with os.scandir(place) as entries:
            return f"{place}, {_example([entry.name for entry in islice(entries, 100)])}"
    except OSError as error:
        return f"{place}, which cannot be read ({error.strerror})"


def _example(names: Sequence[str]) -> str:
    if not names:
        return "which is empty"
    return f"which holds {min(names, key=lambda name: (not name.endswith('.jpg'), name))!r}"


def _not_found(
    source: Source, wanted: Sequence[str], folders: Sequence[Path], findings: Sequence[str]
) -> InputError:
    if not wanted:
        return InputError(f"{source.path}: it names no photos. Check that it is the whole dataset.")
    remedy = "The image folder is probably wrong: give --images their folder or tar archive."
    for folder in folders:
        image = Path(os.path.realpath(folder / wanted[0].replace("\0", "")))
        if os.path.isfile(image) and not image.is_relative_to(source.images.root):  # noqa: PTH113
            remedy = (
                f"{Reason.IMAGE_OUTSIDE.capitalize()}: {folder / wanted[0]} leads to {image}. "
                "To allow that, give --images the folder where the images really are."
            )
    problem = (
        f"{source.path}: none of its first {len(wanted):,} images, such as {wanted[0]!r}, can be "
        "found, so nothing was imported. They are not in:"
    )
    return InputError("\n".join([problem, *(f"  {line}" for line in findings[:8]), remedy]))
