"""`apply`: a sheet's approved captions into their photos, and what it returns."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

from cutline.core.arguments import AnyPath, as_path
from cutline.core.display import shortened
from cutline.core.errors import InputError
from cutline.core.progress import progress
from cutline.desk.batches import NO_STORY, as_notes, folder_sample, restricted_names
from cutline.desk.record import removed_names
from cutline.desk.sheets import DIGEST, SheetRow, read_sheet
from cutline.desk.writing import changes, migrations
from cutline.desk.writing.changes import Approved, Edit, NotWritten, PhotoChanged, fingerprint
from cutline.desk.writing.replacing import undo_write, write_back
from cutline.desk.writing.undo import Originals
from cutline.formats.metadata.description import Describer

Status = Literal["written", "restored", "unchanged", "not approved", "failed"]
YES, NO = {"yes", "y", "x", "true", "1"}, {"", "no", "n", "false", "0", "-"}


@dataclass(frozen=True)
class AppliedPhoto:
    photo: str
    """As the sheet names it."""
    status: Status
    files: tuple[Path, ...] = ()
    """That hold its caption."""
    changes: tuple[Edit, ...] = ()
    notes: tuple[str, ...] = ()
    error: str | None = None


@dataclass(frozen=True)
class ApplyResult:
    photos: tuple[AppliedPhoto, ...]
    is_dry_run: bool = False

    @property
    def ok(self) -> bool:
        return not any(one.error for one in self.photos)

    @property
    def summary(self) -> str:
        counts = Counter(one.status for one in self.photos)
        planned = ("written", "restored") if self.is_dry_run else ()
        said = [f"{n:,} {'to be ' * (status in planned)}{status}" for status, n in counts.items()]
        return f"Photos: {', '.join(said)}." + " No file was changed." * self.is_dry_run


def apply(
    sheet: AnyPath,
    *,
    images: AnyPath | None = None,
    sidecar: bool = False,
    dry_run: bool = False,
    undo: bool = False,
) -> ApplyResult:
    """Write a review sheet's approved captions into their photos, or with `undo` restore those.

    A photo that cannot be written is left as it is, and its error is returned, never raised.
    """
    path = as_path(sheet, "The sheet")
    rows = list(read_sheet(path, None if images is None else as_path(images, "images")))
    if not rows:
        raise InputError(f"{path}: it has no rows. Give the sheet that `cutline generate` wrote.")
    if all(row.approved is None for row in rows):
        raise InputError(
            f"{path}: there is no column `approved`. Add one, with yes beside each caption to "
            "write. For alt text, add a column `alt_text` too."
        )
    photos: dict[Path, list[SheetRow]] = defaultdict(list)
    for row in rows:
        photos[row.file.resolve() if row.file else row.folder / row.photo].append(row)
    outcomes = []
    doing = "Checking photos" if dry_run else "Restoring" if undo else "Writing"
    with progress(doing, len(photos)) as advance:
        for same in photos.values():
            try:
                outcomes.append(_outcome(same, sidecar, dry_run, undo))
            except (NotWritten, InputError, OSError) as error:
                outcomes.append(AppliedPhoto(same[0].photo, "failed", error=str(error)))
            advance()
    return ApplyResult(tuple(outcomes), dry_run)


def _outcome(rows: list[SheetRow], sidecar: bool, dry_run: bool, undo: bool) -> AppliedPhoto:
    approved = list(filter(_is_approved, rows))
    if not approved:
        return AppliedPhoto(rows[0].photo, "not approved")
    row, *others = approved
    if row.file is None:
        raise row.place.error(row.absence)
    if undo:
        was_written = undo_write(row.file, root=row.folder, dry_run=dry_run)
        return AppliedPhoto(row.photo, "restored" if was_written else "unchanged")
    for other in others:
        if _words(other) != _words(row):
            raise other.place.error(
                f"{row.photo} is approved with other words on {row.place}. Approve only one."
            )
    changes.require_inside(row.file, row.folder)
    state = changes.state_of(row.file)
    made_from = (row.digest or "").lower().removeprefix(DIGEST)
    is_known = _is_current(row, row.file, made_from)
    plan = write_back(
        row.file,
        _without_restricted(row, row.file),
        root=row.folder,
        sidecar=sidecar,
        expected=state,
        made_from=made_from,
        dry_run=dry_run or not is_known,
    )
    if plan.fields and not is_known:
        caption = Describer()(row.file).whole_caption
        raise PhotoChanged(
            f"{row.file}: it has changed since this row was made, and now has "
            f"{f'the caption “{caption}”' if caption else 'no caption'}. To write the row all the "
            "same, give it an empty `photo_digest`."
        )
    status: Status = "written" if plan.fields else "unchanged"
    return AppliedPhoto(row.photo, status, tuple(plan.files), tuple(plan.fields), tuple(plan.notes))


def _is_approved(row: SheetRow) -> bool:
    if (mark := (row.approved or "").casefold()) not in YES | NO:
        raise row.place.error(
            f"{row.photo} has {shortened(mark, 40)!r} under `approved`. Write yes, or no."
        )
    return mark in YES


def _words(row: SheetRow) -> Approved:
    people = (*row.people, *removed_names(row.folder, row.photo))
    return Approved(row.caption, row.alt_text, people)


def _without_restricted(row: SheetRow, file: Path) -> Approved:
    """The photo's own notes may forbid a name, and so may those of a table that the sheet had."""
    fields, words = Describer()(file), _words(row)
    noted = as_notes(replace(folder_sample(row.photo, "", NO_STORY, fields), notes=None), fields)
    asides = (one for one in row.asides if one not in (noted.notes or ""))
    noted = replace(noted, notes="; ".join(filter(None, [noted.notes, *asides])))
    return replace(words, people=(*words.people, *restricted_names(noted, row.caption)))


def _is_current(row: SheetRow, file: Path, made_from: str) -> bool:
    """The files are as the row found them, or the row corrects what its own sheet wrote."""
    originals, describe = Originals(file, row.folder), Describer()
    if row.digest == "" or made_from == fingerprint(file, describe):
        return True
    before = fingerprint(file, describe, partial(originals.digest_before, made_from))
    is_same = not made_from or migrations.is_same_fingerprint(made_from, before)
    return is_same and not originals.has_replaced(_words(row).words)
