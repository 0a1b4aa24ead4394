"""What a desk keeps about each photo, in SQLite: the editor's decisions, and what models said.

A save is on disk when it returns, and never undoes another's.
"""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import date
from pathlib import Path
from threading import Lock
from typing import Annotated, TypeVar

import platformdirs
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from cutline.core.errors import CutlineError, InputError
from cutline.core.files import atomic_path, digest
from cutline.desk.writing.changes import stands
from cutline.formats.records import MAX_ARTICLE_CHARACTERS, MAX_CAPTION_CHARACTERS, Box

FORMAT_VERSION = 1
FILE = Path(".cutline", "desk.sqlite")
_TABLES = f"""
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS reviews (id TEXT PRIMARY KEY, revision INTEGER UNIQUE, body TEXT);
    CREATE TABLE IF NOT EXISTS seen (id TEXT, kind TEXT, body TEXT, PRIMARY KEY (id, kind));
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""
MOST_PEOPLE = 12
FACTS_TO_SET = ("place", "date", "credit")


def _day(written: str) -> str:
    return written and date.fromisoformat(written).isoformat()


Caption = Annotated[str, Field(max_length=MAX_CAPTION_CHARACTERS)]
Fact = Annotated[str, Field(max_length=500)]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Edits(_Stored):
    """None leaves each as the photo, its story or its draft has it."""

    caption: Caption | None = None
    alt_text: Caption | None = None
    names: Annotated[tuple[Fact, ...], Field(max_length=MOST_PEOPLE)] | None = None
    """One for each numbered person, from the left. Empty for one who is not named."""
    place: Fact | None = None
    date: Annotated[str, AfterValidator(_day)] | None = None
    credit: Fact | None = None
    story: str | None = None
    """The id of one of the desk's stories."""
    pasted: Annotated[str, Field(max_length=MAX_ARTICLE_CHARACTERS)] | None = None


class Approval(_Stored):
    """Exactly what the editor saw, which no later draft changes."""

    caption: Caption
    alt_text: Caption
    people: tuple[str, ...]
    at: str
    file_state: str
    """For noticing, when it is written, that the photo or a sidecar has changed since."""
    file_digest: str
    removed: tuple[str, ...] = ()
    """Names that were taken out or restricted. No export has them, so `apply` looks here."""

    @property
    def named(self) -> tuple[str, ...]:
        """Writing takes a name that the caption lacks for a removed one, so those are left off."""
        return tuple(name for name in self.people if stands(name, self.caption))


class Review(_Stored):
    edits: Edits = Edits()
    approval: Approval | None = None
    revision: int = 0
    """Rises with every save, and is 0 before the first."""


class Sight(_Stored):
    """The model's part in a draft."""

    model_config = ConfigDict(extra="ignore")  # what an earlier release asked is asked again

    key: str
    """Of the model that was asked for and the photo's file."""
    model: str = ""
    facts: str | None = None
    """A digest of what the model was told. With any other, it is asked again."""
    sentence: str = ""
    """From the notes. It is verified whenever it is used."""
    description: str = ""
    caption: str = ""
    """A captioner's own, for a photo with no notes. The credit is added when it is used."""
    problem: str | None = None


class Crowd(_Stored):
    """Where the photo's people stand, from the left."""

    key: str
    boxes: tuple[Box, ...]


Seen = TypeVar("Seen", Sight, Crowd)


class Conflict(CutlineError):
    """The photo was changed elsewhere since the caller read it."""


class ReviewStore:
    def __init__(self, folder: Path) -> None:
        self.path, self._lock = _place_for(folder), Lock()
        try:
            self._db = sqlite3.connect(self.path, 10, isolation_level=None, check_same_thread=False)
            [version] = self._db.execute("PRAGMA user_version").fetchone()
            # A rollback journal, since WAL needs shared memory, which a network drive lacks.
            self._db.execute("PRAGMA synchronous = EXTRA")
            if not version:
                self._db.executescript(_TABLES)
        except sqlite3.Error as error:
            raise InputError(
                f"{self.path}: {error}. Restore it from a backup, or move it away to start afresh."
            ) from None
        if version > FORMAT_VERSION:
            self.close()
            raise InputError(f"{self.path}: a newer cutline wrote it. Upgrade.")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def review(self, id: str) -> Review:
        with self._connection() as db:
            row = db.execute("SELECT body FROM reviews WHERE id = ?", [id]).fetchone()
        return Review.model_validate_json(row[0]) if row else Review()

    def revisions(self, after: int = 0) -> dict[str, int]:
        """Revisions are counted across all photos, so these are the ones saved since then."""
        with self._connection() as db:
            return dict(db.execute("SELECT id, revision FROM reviews WHERE revision > ?", [after]))

    def save(self, id: str, review: Review) -> Review:
        """`review.revision` is the one that it was made from. Gives it with its new one."""
        with self._connection() as db, db:
            db.execute("BEGIN IMMEDIATE")
            stored = db.execute("SELECT revision FROM reviews WHERE id = ?", [id]).fetchone()
            if (stored[0] if stored else 0) != review.revision:
                raise Conflict(f"{id} was changed in another window.")
            [latest] = db.execute("SELECT coalesce(max(revision), 0) FROM reviews").fetchone()
            saved = review.model_copy(update={"revision": latest + 1})
            row = [id, saved.revision, saved.model_dump_json()]
            db.execute("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?)", row)
        return saved

    def seen(self, id: str, kind: type[Seen]) -> Seen | None:
        with self._connection() as db:
            query = "SELECT body FROM seen WHERE id = ? AND kind = ?"
            row = db.execute(query, [id, kind.__name__]).fetchone()
        return kind.model_validate_json(row[0]) if row else None

    def keep(self, id: str, seen: Sight | Crowd) -> None:
        with self._connection() as db:
            row = [id, type(seen).__name__, seen.model_dump_json()]
            db.execute("INSERT OR REPLACE INTO seen VALUES (?, ?, ?)", row)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                yield self._db
            except sqlite3.Error as error:
                raise CutlineError(f"{self.path}: {error}. Nothing was saved.") from None


def removed_names(folder: Path, id: str) -> tuple[str, ...]:
    """Those taken out of a caption that was approved on this folder's desk, if it has had one."""
    if not (folder / FILE).is_file():
        return ()
    with closing(ReviewStore(folder)) as store:
        return approval.removed if (approval := store.review(id).approval) else ()


def _place_for(folder: Path) -> Path:
    """In the folder or, from the first time that it is read-only, among the user's own data."""
    usual = folder / FILE
    data = Path(os.environ.get("CUTLINE_DATA") or platformdirs.user_data_dir("cutline"))
    elsewhere = data / "desks" / f"{digest(str(folder.resolve()))}.sqlite"
    if usual.parent.is_symlink() or usual.is_symlink():
        raise InputError(f"{usual} is reached through a link. Put the file itself there.")
    if elsewhere.exists():
        return elsewhere
    with suppress(OSError):
        usual.parent.mkdir(exist_ok=True)
        if all(os.access(path, os.W_OK) for path in (usual.parent, usual) if path.exists()):
            return usual
    elsewhere.parent.mkdir(parents=True, exist_ok=True)
    if usual.is_file():
        with atomic_path(elsewhere) as scratch:
            shutil.copyfile(usual, scratch)
    return elsewhere
