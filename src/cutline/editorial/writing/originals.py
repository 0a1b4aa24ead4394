"""What it takes to restore a photo and its sidecars, under `.cutline/undo`.

A record is named after the contents that it undoes, and stored before those are. So whenever a
process dies, each file is either as it first was or has its record.
"""

import json
import shutil
import zipfile
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

from cutline.editorial.writing import deltas
from cutline.editorial.writing.changes import NotWritten, PhotoChanged
from cutline.importers.archives.folders import name_within
from cutline.support.files import atomic_path, content_digest, digest, remove_scratch, sync_folder

FORMAT_VERSION = 1
FOLDER = Path(".cutline", "undo")


@dataclass(frozen=True)
class Original:
    content: bytes | None
    """None for a sidecar that was not there."""
    modified_ns: int


@dataclass(frozen=True)
class _Record:
    name: str
    digests: list[str | None]
    """Of the file as it first was, and then after each of our writes."""
    modified_ns: int
    runs: deltas.Runs
    format_version: int = FORMAT_VERSION


class Originals:
    def __init__(self, photo: Path, root: Path) -> None:
        self.photo = photo
        within = name_within(photo.parent.resolve() / photo.name, root.resolve())
        self.folder = root / FOLDER / digest(within)

    def keep(self, file: Path, old: bytes | None, new: bytes) -> None:
        """After somebody else's change, what they left is the original."""
        if latest := self._record_of(file, _digest(old)):
            original, digests = self._original(*latest, old or b""), latest[0].digests
        else:
            original = Original(old, 0 if old is None else file.stat().st_mtime_ns)
            digests = [_digest(old)]
        runs, kept = deltas.difference(original.content or b"", new)
        record = _Record(file.name, [*digests, _digest(new)], original.modified_ns, runs)
        self._original(record, kept, new)
        with (
            atomic_path(self._path(file, _digest(new))) as scratch,
            zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            archive.writestr("record.json", json.dumps(asdict(record)))
            archive.writestr("kept", kept)
        for folder in (self.folder, *self.folder.parents[:3]):
            sync_folder(folder)

    def settle(self, file: Path, content: bytes | None) -> None:
        """Drop the records of all that the file no longer holds."""
        for path in self.folder.glob(self._path(file, "*").name):
            if path != self._path(file, _digest(content)):
                path.unlink()
        remove_scratch(self.folder)

    def earlier_digests(self, now: str) -> list[str | None]:
        """What the photo was before our own writes, if nobody has changed it since."""
        latest = self._record_of(self.photo, now)
        return latest[0].digests if latest else []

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

    def forget(self) -> None:
        if self.folder.exists():
            shutil.rmtree(self.folder)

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
            record = _Record(**stored)
            is_sidecar = self.photo.with_name(record.name).suffix.lower() == ".xmp"
            if record.name == self.photo.name or is_sidecar:
                return record, kept
        except (zipfile.BadZipFile, zlib.error, ValueError, KeyError, TypeError):
            pass
        raise self._damaged()

    def _original(self, record: _Record, kept: bytes, now: bytes) -> Original:
        content = None if record.digests[0] is None else deltas.rebuilt(record.runs, kept, now)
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
