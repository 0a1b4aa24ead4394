"""One open desk, on a user's folder or the demo's. Every method is safe on any thread."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from cutline.core.arguments import AnyPath, as_path
from cutline.core.errors import InputError
from cutline.core.files import digest
from cutline.core.progress import notice
from cutline.data.newsroom.assignments import write_assignments
from cutline.desk.drafts.scene import scene_in
from cutline.desk.inputs import AnyStyle, read_style
from cutline.desk.record import Conflict as Conflict
from cutline.desk.record import Crowd, Review, ReviewStore, Sight
from cutline.desk.web import cards
from cutline.desk.web.board import Board, Drafting, View, detail_of
from cutline.desk.web.cards import Card
from cutline.desk.web.drafting import Background
from cutline.desk.web.folder import DeskFolder, Previews
from cutline.desk.writing.changes import Approved, NotWritten, PhotoChanged
from cutline.desk.writing.replacing import undo_write, write_back
from cutline.formats.images import pixel_limit

# One open desk. Every method is safe on any thread, and takes and gives plain values.

MOST_STORIES_LISTED = 50


class UnknownPhoto(InputError):
    pass


class Session:
    """A photo is known by a `key` made from its name, so no request ever holds a path."""

    def __init__(self, board: Board, *, sidecar: bool = False, banner: str = "") -> None:
        self._board, self._folder, self._store = board, board.folder, board.store
        self._sidecar, self._banner = sidecar, banner
        self._in_view: str | None = None
        self._ids = {digest(id): id for id in self._folder.ids}
        self.background, self.previews = Background(board), Previews(board.folder)

    def overview(self) -> View:
        saved = self._store.revisions()
        return {
            "title": self._folder.path.name,
            "banner": self._banner,
            "sidecar": self._sidecar,
            "photos": [
                {"key": key, "name": id, "revision": saved.get(id, 0)}
                for key, id in self._ids.items()
            ],
        }

    def changes(self, since: int, in_view: Sequence[str] = ()) -> View:
        if in_view:
            self.background.look_first_at(filter(None, map(self._ids.get, in_view)))
        tick, rows = self._board.changes(since)
        by_key = {digest(id): row for id, row in rows.items()}
        return {"tick": tick, "rows": by_key, "status": self.background.status()}

    def photo(self, key: str, *, is_in_view: bool = False) -> View:
        with self._turn(key) as id:
            self._in_view = id if is_in_view else self._in_view
            card = self._board.refresh(id)
            shown: View = self._board.rows[id] | {"key": key, "name": id}
            if not card:
                return shown
            shown |= detail_of(card, self._board.seen(id, Crowd))
        shown["model_failure"] = self.background.failure_on(id) if card.needs_model else None
        if shown["who"] and id in self.background.crowd_failures:
            shown["who"] |= {"is_looking": False, "failure": self.background.crowd_failures[id]}
        elif shown["who"] and shown["who"]["is_looking"] and id == self._in_view:
            self.background.find_people_in(id)
        return shown

    def preview(self, key: str, size: str) -> bytes:
        return self.previews.jpeg(self._id(key), size)

    def stories(self, words: str = "") -> View:
        """Those whose name has the words, with their headlines."""
        found = [one for id, one in self._folder.stories.items() if words.lower() in id.lower()]
        listed = [{"id": story.id, "headline": ""} for story in found[:MOST_STORIES_LISTED]]
        for story, entry in zip(found, listed, strict=False):
            with self._board.turn, suppress(InputError):  # picking it says what is wrong
                reading = self._folder.read(story)
                entry["headline"] = (reading.headline or "".join(reading.paragraphs[:1]))[:120]
        return {"stories": listed, "more": len(found) - len(listed)}

    def edit(self, key: str, revision: int, changes: Mapping[str, Any]) -> View:
        def decide(id: str, card: Card) -> Review:
            return cards.edited(card, changes, partial(self._board.card, id))

        return self._decided(key, revision, decide)

    def approve(self, key: str, revision: int, caption: str, alt_text: str) -> View:
        """The texts are those on the editor's screen, in case a draft has just replaced them."""

        def decide(id: str, card: Card) -> Review:
            if (caption, alt_text) != (card.caption, card.alt_text):
                raise InputError(f"{id}: a newer draft has just arrived. Read it first.")
            if card.review.approval:
                return card.review
            return cards.approved(card, self._folder.file(id))

        return self._decided(key, revision, decide)

    def withdraw(self, key: str, revision: int) -> View:
        return self._decided(
            key, revision, lambda id, card: cards.withdrawn(card, partial(self._board.card, id))
        )

    def write(self, key: str, revision: int) -> View:
        def decide(id: str, card: Card) -> Review:
            if not (approval := card.review.approval):
                raise InputError(f"{id} is not approved, so it was not written.")
            people = (*approval.named, *card.removed)
            texts = Approved(approval.caption, approval.alt_text, people)
            write = partial(write_back, root=self._folder.path, sidecar=self._sidecar)
            with self._changing(id) as file:
                notes.extend(write(file, texts, expected=approval.file_state).notes)
            return cards.rewritten(card, file)

        notes: list[str] = []
        try:
            return self._decided(key, revision, decide) | {"write_notes": notes}
        except PhotoChanged:
            name = self.withdraw(key, revision)["name"]
            raise InputError(
                f"{name} has changed on disk since it was approved. Check it, and approve it again."
            ) from None

    def undo_write(self, key: str, revision: int) -> View:
        """The caption stays approved."""

        def decide(id: str, card: Card) -> Review:
            with self._changing(id) as file:
                if not undo_write(file, root=self._folder.path):
                    raise InputError(f"{id}: this folder keeps no earlier version of it.")
            return cards.rewritten(card, file)

        return self._decided(key, revision, decide)

    def export(self, kind: str) -> str:
        from cutline.desk.web import exports

        photos = []
        for id in sorted(self._store.revisions().keys() & self._folder.ids):
            if approval := (review := self._store.review(id)).approval:
                try:
                    with self._board.turn:
                        sample = self._board.card(id, review).sample
                except InputError as error:
                    raise InputError(
                        f"{error} To export the others, put that right or open the desk again."
                    ) from None
                photos.append(exports.ApprovedPhoto(sample, self._folder.file(id), approval))
        if not photos:
            raise InputError("No caption is approved yet, so there is nothing to export.")
        render = {
            "csv": exports.render_sheet,
            "json": exports.render_ninjs,
            "html": exports.render_figures,
        }
        return render[kind](photos, self._folder.path)

    def _id(self, key: str) -> str:
        if key not in self._ids:
            raise UnknownPhoto("There is no such photo on this desk.")
        return self._ids[key]

    @contextmanager
    def _turn(self, key: str) -> Iterator[str]:
        self.background.give_way()
        with self._board.turn:
            yield self._id(key)
        self.background.give_way()

    def _decided(self, key: str, revision: int, decide: Callable[[str, Card], Review]) -> View:
        with self._turn(key) as id:
            card = self._board.card(id)
            if card.review.revision != revision:
                raise Conflict(f"{id} was changed in another window.")
            if (review := decide(id, card)) != card.review:
                self._store.save(id, review)
            return self.photo(key)

    @contextmanager
    def _changing(self, id: str) -> Iterator[Path]:
        """Only metadata changes, so what was seen in the pixels still holds."""
        kept = [self._board.seen(id, Sight), self._board.seen(id, Crowd)]
        try:
            yield self._folder.file(id)
        except NotWritten as error:  # the page names photos from the folder
            raise type(error)(str(error).removeprefix(f"{self._folder.path}{os.sep}")) from None
        self._folder.forget_sidecars()
        for seen in filter(None, kept):
            self._store.keep(id, seen.model_copy(update={"key": self._board.key(id, type(seen))}))


# A desk of generated photos, which needs no model: their descriptions and boxes are known.

BANNER = (
    "Demo: these pictures, people and stories are generated. This copy is deleted when the desk "
    "closes."
)
DESCRIBER = "the demo's script"


def laid_out(scratch: Path, drafting: Drafting) -> Board:
    """A model that was asked for by name describes the photos itself."""
    photos, stories = scratch / "Generated photos", scratch / "stories"
    drawn = write_assignments(photos, stories)
    board = Board(DeskFolder(photos, stories), ReviewStore(photos), drafting)
    for id, (description, boxes) in drawn.items():
        board.store.keep(id, Crowd(key=board.key(id, Crowd), boxes=boxes))
        if drafting.model is None:
            scene = scene_in(description)
            board.store.keep(id, Sight(key=board.key(id, Sight), model=DESCRIBER, scene=scene))
    return board


# Opening a desk on a user's folder or on the demo's, and closing all that it started.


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
            scratch = Path(stack.enter_context(TemporaryDirectory(prefix="cutline-demo-")))
            board, banner = laid_out(scratch, drafting), BANNER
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
