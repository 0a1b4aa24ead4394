"""`cutline check`."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cutline.api.given_batches import Batch, FolderBatch, TableBatch, open_batch
from cutline.api.inputs import AnyPath, as_path, wrong_type
from cutline.corpus.records import MAX_CAPTION_CHARACTERS
from cutline.editorial.checked import CheckedCaption, CheckResult
from cutline.editorial.checker import problems_in
from cutline.editorial.style import style_named
from cutline.importers import plain, values
from cutline.importers.columns import Columns
from cutline.importers.datasets.fields import parsed
from cutline.support.errors import InputError
from cutline.support.progress import progress

_SHEET = Columns(("photo", "generation"), required=(("photo",), ("generation",)))


def check(
    source: AnyPath,
    *,
    articles: AnyPath | None = None,
    images: AnyPath | None = None,
    style: AnyPath | None = None,
    caption: str | None = None,
) -> CheckResult:
    """Read finished captions against their stories and their photos' facts. It loads no model.

    `source` is a photo, a desk's folder, a table, a corpus or a review sheet. `caption` is checked
    in place of a single photo's own. What is wrong in a caption is returned, and never raised.
    """
    house = None if style is None else style_named(as_path(style, "style"))
    batch, captions = _opened(as_path(source, "The source"), articles, images)
    if caption is not None:
        if not isinstance(caption, str):
            raise wrong_type("caption", caption, "a string")
        if len(captions) != 1:
            raise InputError(f"{source} has {len(captions):,} photos. Give --caption with one.")
        captions = [(captions[0][0], caption)]
    checked = []
    with progress("Checking captions" if len(captions) > 1 else None, len(captions)) as advance:
        for id, given in captions:
            sample = batch[id].sample
            sample = sample if given is None else replace(sample, caption=given)
            if len(sample.caption) > MAX_CAPTION_CHARACTERS:
                raise InputError(
                    f"{id}: its caption is over {MAX_CAPTION_CHARACTERS:,} characters. "
                    "Check that it is not the story."
                )
            problems = problems_in(sample.caption, sample, house)
            checked.append(CheckedCaption(id, sample.caption, problems))
            advance()
    batch.report()
    if isinstance(batch, TableBatch) and not any(one.caption for one in checked):
        raise InputError(f"{source}: no row has a caption. Put them in a column named `caption`.")
    return CheckResult(tuple(checked))


def _opened(
    path: Path, articles: AnyPath | None, images: AnyPath | None
) -> tuple[Batch, list[tuple[str, str | None]]]:
    """The photos, and each one's id with the caption to check, where that is not its own."""
    if not _is_sheet(path):
        batch = open_batch(path, articles, images, needs_images=False)
        return batch, [(id, None) for id in batch.ids]
    folder = path.parent if images is None else as_path(images, "images")
    batch = FolderBatch(folder, None if articles is None else as_path(articles, "articles"))
    return batch, list(_sheet_captions(path, batch))


def _is_sheet(path: Path) -> bool:
    if path.is_file() and (rows := plain.table_reader(path)):
        with suppress(InputError):
            return any(True for _ in rows(path, _SHEET))
    return False


def _sheet_captions(path: Path, batch: FolderBatch) -> Iterator[tuple[str, str | None]]:
    rows = plain.table_reader(path)
    for place, row in rows(path, _SHEET) if rows else ():
        photo, caption = (parsed(place, f"`{n}`", row.get(n), values.text) for n in _SHEET.known)
        photo = photo if photo in batch.files else photo.removeprefix("'")
        if photo not in batch.files:
            raise place.error(
                f"there is no photo {photo!r} in {batch.folder}. Give --images the photos' folder."
            )
        yield photo, caption
