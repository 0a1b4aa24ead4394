"""What it takes to restore a photo and its sidecars, under `.cutline/undo`.

A record is named after the contents that it undoes, and stored before those are. So whenever a
process dies, each file is either as it first was or has its record.
"""

import json
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

from cutline.core.files import (
    atomic_path,
    content_digest,
    digest,
    file_digest,
    remove_scratch,
    sync_folder,
)
from cutline.desk.writing import migrations
from cutline.desk.writing.changes import NotWritten, PhotoChanged
from cutline.formats.folders import name_within

FORMAT_VERSION = 2
FOLDER = Path(".cutline", "undo")
BLOCK, REACH = 4096, 256 * 1024
WHOLE_SEARCHES = 64  # for a TIFF, whose pages may be put in another order
Runs = list[tuple[bool, int, int]]
"""Each is whether it lies in the new file or in the kept bytes, and its start and end there."""


def difference(old: bytes, new: bytes) -> tuple[Runs, bytes]:
    """A file as it was, told by what it shares with the file as it is: mostly its pixels."""
    runs: Runs = []
    kept, shift, searches = bytearray(), 0, 0
    for start in range(0, len(old), BLOCK):
        block, at = old[start : start + BLOCK], start + shift
        if not new.startswith(block, at):
            at = new.find(block, max(0, at - REACH), at + REACH)
        if at < 0 and searches < WHOLE_SEARCHES:
            at, searches = new.find(block), searches + 1
        if is_shared := at >= 0:
            shift = at - start
        else:
            at = len(kept)
            kept += block
        if runs and runs[-1][0] == is_shared and runs[-1][2] == at:
            runs[-1] = is_shared, runs[-1][1], at + len(block)
        else:
            runs.append((is_shared, at, at + len(block)))
    return runs, bytes(kept)


def rebuilt(runs: Runs, kept: bytes, new: bytes) -> bytes:
    return b"".join((new if is_shared else kept)[start:end] for is_shared, start, end in runs)


class Source(NamedTuple):
    """Where a write came from, to tell a sheet's correction from its older rows."""

    state: str
    """The fingerprint in its row. Empty if it had none."""
    words: str
    """A digest of the caption and alt text."""


class Original(NamedTuple):
    content: bytes | None
    """None for a sidecar that was not there."""
    modified_ns: int


@dataclass(frozen=True)
class _Record:
    name: str
    digests: list[str | None]
    """Of the file as it first was, and then after each of our writes."""
    modified_ns: int
    runs: Runs
    format_version: int
    sources: list[Source]
    """Of the latest writes."""


class Originals:
    def __init__(self, photo: Path, root: Path) -> None:
        self.photo = photo
        within = name_within(photo.parent.resolve() / photo.name, root.resolve())
        self.folder = root / FOLDER / digest(within)

    def keep(self, file: Path, old: bytes | None, new: bytes, source: Source) -> None:
        """After somebody else's change, what they left is the original."""
        if latest := self._record_of(file, _digest(old)):
            original = self._original(*latest, old or b"")
            digests, sources = latest[0].digests, latest[0].sources
        else:
            original = Original(old, 0 if old is None else file.stat().st_mtime_ns)
            digests, sources = [_digest(old)], []
        runs, kept = difference(original.content or b"", new)
        digests, sources = [*digests, _digest(new)], [*sources, source]
        record = _Record(file.name, digests, original.modified_ns, runs, FORMAT_VERSION, sources)
        self._original(record, kept, new)  # to be sure that it restores the file
        with (
            atomic_path(self._path(file, _digest(new))) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.writestr("record.json", json.dumps(asdict(record)))
            archive.writestr("kept", kept)
        for folder in (self.folder, *self.folder.parents[:3]):
            sync_folder(folder)

    def prune(self, file: Path, content: bytes | None) -> None:
        """Drop the records of all that the file no longer holds."""
        for path in self.folder.glob(self._path(file, "*").name):
            if path != self._path(file, _digest(content)):
                path.unlink()
        remove_scratch(self.folder)

    def digest_before(self, state: str, file: Path) -> str | None:
        """What a file was before the latest writes, as far back as their rows were from `state`."""
        if not (latest := self._record_of(file, now := file_digest(file))):
            return now
        digests, sources = list(latest[0].digests), list(latest[0].sources)
        while sources and sources[-1].state == state:
            del sources[-1], digests[-1]
        if not sources and migrations.is_only_write_from(state, digests):
            return state
        return digests[-1]

    def has_replaced(self, words: str) -> bool:
        """Whether we wrote these words, and others since."""
        records = (self._load(path)[0] for path in self.folder.glob("*.zip"))
        written = ([source.words for source in record.sources] for record in records)
        return any(words in some and words != some[-1] for some in written)

    def to_restore(self) -> dict[Path, Original]:
        """Raises PhotoChanged if that would lose somebody's later work."""
        records = [self._load(path)[0] for path in sorted(self.folder.glob("*.zip"))]
        originals = {}
        for file in sorted({self.photo.with_name(record.name) for record in records}):
            content = file.read_bytes() if file.exists() else None
            now = _digest(content)
            if latest := self._record_of(file, now):
                originals[file] = self._original(*latest, content or b"")
            elif not any(one.name == file.name and one.digests[0] == now for one in records):
                raise PhotoChanged(
                    f"{file}: it has changed since its caption was written, and undoing would "
                    "lose that. Edit the caption instead."
                )
        return originals

    def _path(self, file: Path, held: str | None) -> Path:
        return self.folder / f"{digest(file.name)}-{held}.zip"

    def _record_of(self, file: Path, held: str | None) -> tuple[_Record, bytes] | None:
        return self._load(path) if (path := self._path(file, held)).exists() else None

    def _load(self, path: Path) -> tuple[_Record, bytes]:
        try:
            with zipfile.ZipFile(path) as archive:
                stored, kept = json.loads(archive.read("record.json")), archive.read("kept")
            if stored["format_version"] > FORMAT_VERSION:
                raise NotWritten(f"{self.photo}: a newer cutline wrote it. Upgrade cutline.")
            sources = [Source(*one) for one in migrations.undo_record(stored)["sources"]]
            record = _Record(**stored | {"sources": sources})
            is_sidecar = self.photo.with_name(record.name).suffix.lower() == ".xmp"
            if record.name == self.photo.name or is_sidecar:
                return record, kept
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError):
            pass
        raise self._damaged()

    def _original(self, record: _Record, kept: bytes, now: bytes) -> Original:
        content = None if record.digests[0] is None else rebuilt(record.runs, kept, now)
        if _digest(content) != record.digests[0]:
            raise self._damaged()
        return Original(content, record.modified_ns)

    def _damaged(self) -> NotWritten:
        return NotWritten(
            f"{self.photo}: its undo data is damaged. Restore {self.folder} from a backup, or "
            "delete that folder to go on without it."
        )


def _digest(content: bytes | None) -> str | None:
    return None if content is None else content_digest(content)
