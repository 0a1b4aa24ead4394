"""Opening a desk on a user's folder or on the demo's, and closing all that it started."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from cutline.api.given_facts import AnyStyle, read_style
from cutline.api.inputs import AnyPath, as_path
from cutline.api.reviewing.board import Board, Drafting
from cutline.api.reviewing.folder import DeskFolder
from cutline.api.reviewing.session import Session
from cutline.corpus.photos import pixel_limit
from cutline.editorial.review_store import ReviewStore
from cutline.support.errors import InputError
from cutline.support.progress import notice


@contextmanager
def opened(
    folder: AnyPath | None = None,
    *,
    articles: AnyPath | None = None,
    model: AnyPath | None = None,
    style: AnyStyle | None = None,
    device: str | None = None,
    sidecar: bool = False,
    demo: bool = False,
) -> Iterator[Session]:
    """Nothing is read or drafted in the background until `session.background.start()`."""
    if demo and (folder is not None or articles is not None):
        raise InputError("--demo has its own photos and stories. Leave FOLDER and --articles out.")
    name = None if model is None else str(model)
    drafting, banner = Drafting(name, device, read_style(style or ("ap" if demo else None))), ""
    with ExitStack() as stack:
        stack.enter_context(pixel_limit())
        if demo:
            from cutline.api.reviewing import demo as sample

            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="cutline-demo-")))
            board, banner = sample.laid_out(scratch, drafting), sample.BANNER
        else:
            stories = None if articles is None else as_path(articles, "articles")
            photos = DeskFolder(_folder(folder), stories)
            board = Board(photos, ReviewStore(photos.path), drafting)
        stack.enter_context(closing(board.store))
        if not board.store.path.is_relative_to(board.folder.path):
            notice(banner := f"The folder is or was read-only. Edits go to {board.store.path}.")
        session = Session(board, sidecar=sidecar, banner=banner)
        stack.enter_context(closing(session.background))
        Thread(target=session.previews.prune, daemon=True).start()
        yield session


def _folder(folder: AnyPath | None) -> Path:
    if folder is None:
        raise InputError("Name the folder of photos, or give --demo to try generated ones.")
    if not (path := as_path(folder, "The folder")).is_dir():
        raise InputError(f"{path}: there is no such folder. Name the one that holds the photos.")
    return path.resolve()
