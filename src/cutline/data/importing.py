"""`import`: from a source to a stored corpus, where the user asks for it or in the cache."""

import hashlib
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from cutline.core.arguments import AnyPath, as_path
from cutline.core.calling import passed_on
from cutline.core.errors import CutlineError, InputError
from cutline.core.files import cache_folder, digest
from cutline.core.locks import locked
from cutline.core.progress import Advance, note_saved, notice, progress, stopping_point
from cutline.core.version import __version__
from cutline.data import storage
from cutline.data.corpus import Corpus
from cutline.data.importers.registry import choose_format
from cutline.data.screening import Tally, screen
from cutline.data.writer import KeptPhotos, write_corpus
from cutline.formats.images import ImageFolder
from cutline.formats.plain import Source
from cutline.formats.records import Item, Record, Skip

if TYPE_CHECKING:  # every command has paths, and only some need wait for a corpus's libraries
    from cutline.data.corpus import Corpus


# From a source to a stored corpus: where the user asks for it, or in the cache.

DEFAULT_IMAGE_SIZE = 256
SECONDS_BETWEEN_LOOKS = 1
SCRATCH_PREFIX = ".importing-"
GENERIC_NAMES = frozenset(
    {"samples", "data", "dataset", "corpus", "records", "metadata", "captions", "annotations"}
    | {"index", "source", "table", "export", "photos", "all"}
)


@dataclass(frozen=True)
class ImportSummary:
    """What an import kept, and what it left out."""

    path: Path
    name: str
    samples: dict[str, int]
    """Photos kept, by split."""
    articles: int
    skipped: dict[str, int]
    """Records left out, by reason."""
    skipped_file: Path
    """JSON Lines that list every record left out."""
    notes: tuple[str, ...]


def import_source(
    source: Path,
    destination: Path,
    *,
    images: Path | None = None,
    format: str | None = None,
    articles: Path | None = None,
    columns: Mapping[str, str] | None = None,
    image_size: int = DEFAULT_IMAGE_SIZE,
    name: str | None = None,
    is_generated: bool = False,
) -> ImportSummary:
    """Store `source` in `destination`, a new or empty folder."""
    if image_size < 1:
        raise InputError(f"The image size is {image_size}. Give a number of pixels, such as 256.")
    opened = _Source(source, images, destination, format, articles, columns)
    if source.is_dir() and destination.resolve().is_relative_to(source.resolve()):
        raise InputError(f"{destination}: this is inside the source. Choose a folder outside it.")
    with _building(destination) as folder:
        total = opened.survey()[0] if opened.format.read_twice else None
        opened.write(folder, total, image_size, name or opened.name, is_generated)
    corpus = Corpus(destination)
    return ImportSummary(
        path=destination,
        name=corpus.name,
        samples=corpus.counts(),
        articles=corpus.article_count,
        skipped=corpus.skipped,
        skipped_file=destination / storage.SKIPS,
        notes=corpus.notes,
    )


def open_corpus(path: Path, *, images: Path | None = None, needs_captions: bool = True) -> Corpus:
    """Open a stored corpus, or a source by way of a cached import that is never stale."""
    if storage.is_corpus(path):
        if images is not None:
            notice(f"{path} holds its own images, so --images is not used.")
        return Corpus(path)
    source = _Source(path, images, cache_folder())
    source.given = replace(source.given, needs_captions=needs_captions)
    total, content = source.survey()
    key = digest(__version__, storage.VERSION, source.name, content)
    cached = cache_folder() / "corpora" / key
    with _writing(cached):
        corpus = _cached_import(source, total, cached)
    if corpus.skipped:
        reasons = "; ".join(f"{reason}: {count:,}" for reason, count in corpus.skipped.items())
        notice(f"{path}: records skipped ({reasons}), listed in {cached / storage.SKIPS}")
    for note in corpus.notes:
        notice(f"{path}: {note}")
    return corpus


def _cached_import(source: "_Source", total: int, cached: Path) -> Corpus:
    """One process imports while the others wait. One that is stopped keeps its photos."""
    photos, has_waited = cached.with_suffix(".photos"), False
    while not (corpus := _if_whole(cached)):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with locked(cached.with_suffix(".lock"), SECONDS_BETWEEN_LOOKS) as is_our_turn:
            if not is_our_turn:
                if not has_waited:
                    notice(f"Waiting for another process to import {source.path}")
                has_waited = True
                note_saved()  # by that process
                stopping_point()
            elif not _if_whole(cached):
                shutil.rmtree(cached, ignore_errors=True)
                try:
                    with closing(KeptPhotos(photos)) as kept, _building(cached) as folder:
                        source.write(folder, total, DEFAULT_IMAGE_SIZE, source.name, False, kept)
                except Exception:  # a failure, which a stop is not
                    photos.unlink(missing_ok=True)
                    raise
                photos.unlink()
                return Corpus(cached)
    return corpus


def _if_whole(path: Path) -> Corpus | None:
    try:
        return Corpus(path)
    except InputError:  # absent, or left unfinished or damaged
        return None


class _Source:
    def __init__(
        self,
        path: Path,
        images: Path | None,
        scratch: Path,
        format: str | None = None,
        articles: Path | None = None,
        columns: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        with self._reading():
            if not path.exists():
                raise InputError(f"{path}: there is no such file or folder. Check the path.")
            if not path.is_file() and not path.is_dir():
                raise InputError(f"{path}: a pipe cannot be read twice. Save it to a file first.")
            if storage.is_corpus(path):
                raise InputError(f"{path}: this is a corpus already. Use it as it is, or copy it.")
            self.format = choose_format(path, format)
            for option, value in {"--articles": articles, "--column": columns}.items():
                if value and option not in self.format.options:
                    raise InputError(
                        f"{path}: this kind of source takes no {option}. Leave it out."
                    )
            if images is not None and images.is_file() and not self.format.dataset:
                raise InputError(
                    f"{images}: for this kind of source, --images must be a folder. "
                    "If this is an archive, unpack it."
                )
            self.given = Source(path, ImageFolder(path, images, scratch), articles, columns or {})
        folder = path.parent.resolve().name
        is_generic = path.stem.casefold() in GENERIC_NAMES
        self.name = self.format.dataset or (folder if is_generic and folder else path.stem)

    def items(self, advance: Advance) -> Iterator[Item]:
        with self._reading():
            read = self.format.read(replace(self.given, advance=advance))
            yield from screen(read, self.given)

    def survey(self) -> tuple[int, str]:
        """Check every record, decoding no image. Gives their number and a digest of them."""
        tally = Tally(self.path)
        content = hashlib.sha256()
        # A dataset takes long enough to need showing.
        label = "Checking the source" if self.format.dataset else None
        with self._reading(), progress(label, None) as advance:
            for item in self.items(advance):
                advance(isinstance(item, Record | Skip))
                if isinstance(item, Skip):
                    tally.skip(item)
                elif isinstance(item, Record):
                    tally.kept += 1
                    content.update(_state(item.image))
                    item = replace(item, image=b"")
                content.update(ascii(item).encode())
        tally.check()
        return tally.total, content.hexdigest()

    def write(
        self,
        folder: Path,
        total: int | None,
        image_size: int,
        name: str,
        is_generated: bool,
        kept: KeptPhotos | None = None,
    ) -> None:
        about = {"name": name, "is_generated": is_generated, "written_by": __version__}
        tally = Tally(self.path)
        with progress("Importing", total) as advance:
            write_corpus(
                self.items(advance),
                folder,
                tally=tally,
                advance=advance,
                image_size=image_size,
                about=about,
                kept=kept,
            )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"{error.filename or self.path}: cannot be read ({error.strerror or error}). "
                "Check the path and its permissions."
            ) from error


def _state(image: Path | bytes) -> bytes:
    if isinstance(image, bytes):
        return image
    state = image.stat()
    return ascii((image, state.st_size, state.st_mtime_ns)).encode()


@contextmanager
def _building(destination: Path) -> Iterator[Path]:
    """Yield a scratch folder whose contents move into `destination`, the manifest last.

    It lies inside the destination, which may be a mount point or the working folder.
    """
    with _writing(destination), _alone_in(destination):
        scratch = destination / f"{SCRATCH_PREFIX}{secrets.token_hex(4)}"
        for left_by_a_kill in list(destination.glob(f"{SCRATCH_PREFIX}*/")):
            shutil.rmtree(left_by_a_kill, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
            for part in sorted(scratch.iterdir(), key=lambda path: path.name == storage.MANIFEST):
                part.rename(destination / part.name)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def _alone_in(destination: Path) -> Iterator[None]:
    """Hold a new or empty folder. One that was new goes again if it stays empty."""

    def require_empty() -> None:
        inside = destination.iterdir() if destination.is_dir() else [destination]
        if any(not path.name.startswith(SCRATCH_PREFIX) for path in inside):
            raise InputError(
                f"{destination}: this already exists and is not an empty folder. "
                "Choose another name, or remove it first."
            )

    is_new, lock = not destination.exists(), destination / f"{SCRATCH_PREFIX}lock"
    if not is_new:
        require_empty()
    destination.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        if not stack.enter_context(locked(lock, 0)):
            raise InputError(
                f"{destination}: another import is writing to this folder. Wait for it, or "
                "choose another name."
            )
        try:
            require_empty()  # that import may just have finished
            yield
        finally:
            stack.close()
            with suppress(OSError):
                lock.unlink(missing_ok=True)
                if is_new:
                    destination.rmdir()


@contextmanager
def _writing(destination: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_bad_path = isinstance(error, PermissionError | NotADirectoryError | FileExistsError)
        raise (InputError if is_bad_path else CutlineError)(
            f"{destination}: the corpus cannot be written ({error.strerror or error}). "
            "Choose a folder that you may write to, on a disk with room."
        ) from error


__all__ = ["ImportSummary", "import_corpus"]


def import_corpus(
    source: str | PathLike[str],
    output: str | PathLike[str],
    *,
    images: str | PathLike[str] | None = None,
    format: str | None = None,
    articles: str | PathLike[str] | None = None,
    columns: Mapping[str, str] | None = None,
    image_size: int = DEFAULT_IMAGE_SIZE,
) -> ImportSummary:
    """Store `source` as a corpus in `output`, a new or empty folder.

    `images` is the folder that image paths start from, by default the source's own. Each photo's
    shorter side is scaled down to `image_size` pixels.
    """
    paths = {"source": source, "destination": output, "images": images, "articles": articles}
    given = {name: Path(path) for name, path in paths.items() if path is not None}
    return passed_on(import_source, locals(), **given)


def open_source(
    corpus: AnyPath, images: AnyPath | None, *, needs_captions: bool = True
) -> "Corpus":

    folder = as_path(images, "images") if images else None
    return open_corpus(as_path(corpus, "The corpus"), images=folder, needs_captions=needs_captions)
