"""`cutline check`."""

from dataclasses import replace
from pathlib import Path

from cutline.api.given_batches import TableBatch, open_batch
from cutline.api.given_folders import Batch, FolderBatch
from cutline.api.given_sheets import is_sheet, read_sheet
from cutline.api.inputs import AnyPath, as_path, wrong_type
from cutline.corpus.records import MAX_CAPTION_CHARACTERS
from cutline.editorial.checked import CheckedCaption, CheckResult
from cutline.editorial.checker import problems_in
from cutline.editorial.style import style_named
from cutline.support.errors import InputError
from cutline.support.progress import progress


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
    if not is_sheet(path):
        batch = open_batch(path, articles, images, needs_images=False)
        return batch, [(id, None) for id in batch.ids]
    rows = list(read_sheet(path, None if images is None else as_path(images, "images")))
    if absent := next((row for row in rows if not row.file), None):
        raise absent.place.error(absent.absence)
    batch = FolderBatch(rows[0].folder, None if articles is None else as_path(articles, "articles"))
    ids = {file: id for id, file in batch.files.items()}
    for row in rows:
        if row.file not in ids:
            raise row.place.error(
                f"{row.photo!r} is not among the photos of {batch.folder}. Check it alone."
            )
    return batch, [(ids[row.file], row.caption) for row in rows if row.file]
