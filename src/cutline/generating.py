"""`generate`. Inputs are checked before torch is imported, which takes seconds."""

from collections import Counter
from dataclasses import fields
from pathlib import Path

from cutline.analysis.run_folder import refuse_writing_to_input
from cutline.conditions.plugins import Named
from cutline.conditions.reader import Subset, seeded_choice
from cutline.core import distributed
from cutline.core.arguments import AnyPath, as_path, whole_number
from cutline.core.errors import CutlineError, InputError, Interrupted
from cutline.core.files import refuse_replacing, write_text
from cutline.core.progress import notice
from cutline.data.importing import open_source
from cutline.desk import sheets
from cutline.desk.batch_drafts import UNREADABLE, drafted
from cutline.desk.batches import Batch, FolderBatch, is_folder_of_photos, open_batch
from cutline.desk.drafts.draft import RULES
from cutline.desk.drafts.drafter import Drafter
from cutline.desk.inputs import AnyStyle, read_style
from cutline.desk.notes.reading import is_finished
from cutline.formats.generations import (
    ERROR,
    REFUSED,
    Generation,
    are_own_records,
    write_generations,
)
from cutline.formats.records import SPLITS
from cutline.models.captioning import Asker, Task, caption_all
from cutline.models.journal import Journal
from cutline.models.lookup import AnyModel, model_name, options_from, ready_from

OTHER_TABLES = (".tsv", ".xlsx", ".parquet")


def generate(
    model: AnyModel,
    corpus: AnyPath,
    output: AnyPath,
    *,
    split: str | None = None,
    images: AnyPath | None = None,
    articles: AnyPath | None = None,
    style: AnyStyle | None = None,
    limit: int | None = None,
    beams: int | None = None,
    prompt: str | None = None,
    selector: Named | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> Path:
    """Caption a folder of photos, a split, the "new" photos that have no caption, or "all".

    The default is "all" for a folder, "new" for a sheet or a source without captions, and
    otherwise "test". `articles` holds a folder's stories, and `style` is the drafts' house style.

    `output` is a generations file or, if it ends in .csv, a sheet for review. A model that a
    `module:factory` built is loaded only if `factory` names it again.
    """
    file, options = as_path(output, "The output"), options_from(locals())
    _check_output(file, as_path(model_name(model)), as_path(corpus, "The corpus"))
    limit = None if limit is None else whole_number("limit", limit)
    distributed.join(device)
    if split not in (None, *SPLITS, "new", "all"):
        raise InputError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}, new, all.")
    is_sheet, house = file.suffix.lower() == ".csv", read_style(style)
    journal = Journal(file.with_name(f"{file.name}.replies"))
    is_folder = is_folder_of_photos(as_path(corpus), articles is not None)
    rows: list[sheets.Row] = []
    if is_sheet or is_folder or house or articles is not None:
        batch = open_batch(corpus, articles, images)
        ids = _to_draft(batch, corpus, images, split)
        ids = [ids[index] for index in seeded_choice(ids, limit)]
        drafter = Drafter(ready_from(model, options), house, journal)
        rows, asker = list(drafted(batch, ids, drafter)), drafter.asker
        batch.report()
        lines = [_as_generation(row, is_folder) for row in rows if row.problem != ERROR]
        asked = len(rows)
    else:
        subset, ready = _chosen(corpus, images, split, limit), ready_from(model, options)
        view, asker = ready.view(ready.reader(subset)), Asker(ready, journal)
        [lines], asked = caption_all([Task(asker, view)]), len(view)
    if not lines:
        asker.require_a_reply()
    if is_sheet:
        distributed.led(lambda: write_text(file, sheets.render_review(rows, batch.folder, file)))
        notice("These are machine drafts. Correct them, and mark each good one under `approved`.")
    else:
        distributed.led(lambda: write_generations(file, lines))
    for problem, count in Counter(line.problem for line in lines if line.problem).items():
        notice(f"Captions that are {problem}: {count:,}, marked under `problem`.")
    if refusal := next((one for one in journal.replies.values() if one.problem == REFUSED), None):
        notice(f"The first refusal was “{refusal.text}”")
    if errors := asked - len(lines):
        retry = "Rename it and run" if is_sheet else "Run"
        raise Interrupted(
            f"{file} lacks {errors:,} of {asked:,} photos, on which the model failed "
            f"({asker.first_error()}). {retry} the same command to retry only those."
        )
    asker.clear_journal()
    if rows and all(
        row.problem not in (None, UNREADABLE) and row.draft.model == RULES for row in rows
    ):
        raise CutlineError(
            f"{asker.fit.name} wrote nothing that could be used ({rows[0].problem}), so {file} "
            "has only what the photos' facts give. Try another model, or a larger --max-tokens."
        )
    return file


def _to_draft(
    batch: Batch, source: AnyPath, images: AnyPath | None, split: str | None
) -> list[str]:
    is_folder = isinstance(batch, FolderBatch)
    if is_folder and split in SPLITS:
        raise InputError(f"{source} is a folder of photos, with no splits. Give new or all.")
    if split == "all" or (is_folder and split is None):
        return list(batch.ids)
    new = list(batch.uncaptioned)
    if is_folder:
        new = [one.sample.id for one in batch if not is_finished(one.sample.caption)]
    if split is None and new:
        notice(f"Captioning the {len(new):,} photos that have no caption.")
    if split in (None, "new") and new:
        return new
    if split == "new":
        raise InputError(f"Every photo of {source} has a caption. Give --split all.")
    return [entry.id for entry in _chosen(source, images, split, None).entries["test"]]


def _as_generation(row: sheets.Row, is_folder: bool) -> Generation:
    """In a folder, the description is notes, and no reference."""
    sample, problem = row.sample, None if row.problem == UNREADABLE else row.problem
    references = (sample.caption,) if sample.caption and not is_folder else ()
    return Generation(sample.id, sample.article_id, references, row.draft.caption, problem=problem)


def _chosen(
    source: AnyPath, images: AnyPath | None, split: str | None, limit: int | None
) -> Subset:
    """A subset whose test split is the photos to caption."""
    corpus = open_source(source, images, needs_captions=False)
    everything = corpus.entries()
    new = [entry for entry in everything if not entry.caption_length]
    if split is None and len(new) == len(everything):
        notice(f"Captioning the {len(new):,} photos that have no caption.")
        split = "new"
    if split == "new" and not new:
        raise InputError(f"Every photo of {source} has a caption. Give --split all.")
    if split in ("new", "all"):
        return Subset(corpus, limit, tested=new if split == "new" else everything)
    if new:  # a split is for scoring, which takes references
        notice(f"Photos with no caption are left out: {len(new):,}. --split new captions them.")
        corpus = open_source(source, images)
    Subset(corpus).require([split := split or "test"])
    return Subset(corpus, limit, tested=corpus.index(split))


def _check_output(file: Path, model: Path, corpus: Path) -> None:
    if file.is_dir() or (model.is_dir() and file.resolve().parent == model.resolve()):
        raise InputError(f"-o is {file}. Give a file outside the model, such as captions.jsonl.")
    if file.suffix.lower() in OTHER_TABLES:
        raise InputError(f"-o is {file}. End it in .jsonl, or in .csv for review.")
    refuse_writing_to_input(file, corpus)
    if file.suffix.lower() == ".csv" and file.is_file() and file.stat().st_size:
        raise InputError(
            f"{file} exists, and may hold an editor's changes. Rename it, or change -o."
        )
    written = ["reference", *(field.name for field in fields(Generation))]
    refuse_replacing(file, "-o", lambda lines: are_own_records(lines, {"generation"}, written))
