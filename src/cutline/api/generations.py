"""`generate`. Inputs are checked before torch is imported, which takes seconds."""

from collections import Counter
from pathlib import Path

from cutline.annotate.annotators import Annotators
from cutline.api.inputs import AnyPath, as_path, open_source
from cutline.conditions.catalogue import CONDITIONS
from cutline.conditions.source import Reader, Subset
from cutline.conditions.view import View
from cutline.corpus.sample import SPLITS
from cutline.corpus.store import Corpus
from cutline.models.ready import Options, make_ready
from cutline.report import review
from cutline.scoring.generations import write_generations
from cutline.study.captioning import as_generations, replies_to
from cutline.study.folders import refuse_writing_to_input
from cutline.study.journal import Journal
from cutline.support.errors import InputError, Interrupted
from cutline.support.files import write_text
from cutline.support.progress import notice, progress

OTHER_TABLES = (".tsv", ".xlsx", ".parquet")


def generate(
    model: AnyPath,
    corpus: AnyPath,
    output: AnyPath,
    *,
    split: str | None = None,
    images: AnyPath | None = None,
    limit: int | None = None,
    beams: int | None = None,
    prompt: str | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> Path:
    """Caption a split, or "all". By default: the photos with no caption, or else "test".

    `output` is a generations file or, if it ends in .csv, a sheet for review. A model that a
    `module:factory` built is loaded only if `factory` names it again.
    """
    file = as_path(output)
    _check_output(file, as_path(model), as_path(corpus))
    subset = _chosen(open_source(corpus, images, needs_captions=False), split, limit)
    options = Options(
        prompt=prompt,
        context_tokens=context_tokens,
        max_tokens=max_tokens,
        beams=beams,
        concurrency=concurrency,
        factory=factory,
        device=device,
    )
    ready = make_ready(str(model), options)
    condition, seed, annotators = "original", 0, Annotators(None, None, device)
    if trained := ready.trained:
        condition, seed = trained.condition, trained.seed
        annotators = Annotators(trained.blueprint.tagger, trained.blueprint.detector, device)
    if condition != "original":
        notice(f"{model} was trained under {condition}, and is tested under it too.")
    reader = Reader(subset, ready.context, ready.count_tokens, annotators)
    view = View(reader, "test", CONDITIONS[condition], ready.wants, seed)
    saved = file.with_name(f"{file.name}.replies")
    journal = Journal(saved, ready, scores=False)
    with progress("Writing captions", len(view)) as advance:
        generations = as_generations(replies_to(view, journal, advance))
    journal.require_a_reply()
    if file.suffix.lower() == ".csv":
        write_text(file, review.render_review(generations, subset.corpus))
    else:
        write_generations(file, generations)
    for problem, count in Counter(line.problem for line in generations if line.problem).items():
        notice(f"Captions that are {problem}: {count:,}, marked under `problem`.")
    if errors := len(view) - len(generations):
        raise Interrupted(
            f"{file} lacks {errors:,} of {len(view):,} photos, on which the model failed "
            f"({journal.first_error}). Run the same command to retry only those."
        )
    saved.unlink()
    return file


def _chosen(corpus: Corpus, split: str | None, limit: int | None) -> Subset:
    """A subset whose test split is the photos to caption."""
    if split == "all":
        return Subset(corpus, limit, tested=corpus.entries())
    if split is None and (new := [e for e in corpus.entries() if not e.caption_length]):
        notice(
            f"Captioning the {len(new):,} photos that have no caption. --split all does every one."
        )
        return Subset(corpus, limit, tested=new)
    if split is not None and split not in SPLITS:
        raise InputError(f"Unknown split {split!r}. Choose from: {', '.join(SPLITS)}, all.")
    Subset(corpus).require([split := split or "test"])
    return Subset(corpus, limit, tested=corpus.index(split))


def _check_output(file: Path, model: Path, corpus: Path) -> None:
    if file.is_dir() or (model.is_dir() and file.resolve().parent == model.resolve()):
        raise InputError(f"-o is {file}. Give a file outside the model, such as captions.jsonl.")
    if file.suffix.lower() in OTHER_TABLES:
        raise InputError(f"-o is {file}. End it in .jsonl, or in .csv for review.")
    refuse_writing_to_input(file, corpus)
    if file.is_file() and file.stat().st_size:
        if file.suffix.lower() == ".csv" and not file.with_name(f"{file.name}.replies").is_file():
            raise InputError(f"{file} exists, and may hold an editor's changes. Change -o.")
        with file.open("rb") as existing:
            if b"generation" not in existing.readline(10**6):
                raise InputError(f"{file} exists and is no generations file. Change -o.")
