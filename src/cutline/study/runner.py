"""Running a grid: train what is not trained, and write the captions that are not written."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from cutline.models.checkpoint import load_trained
from cutline.models.description import is_finished, read_description
from cutline.study.cells import Cell, Generations
from cutline.study.folders import RunFolder
from cutline.study.grid import Fit, Trial, file_stem
from cutline.study.workbench import Assignment, Workbench
from cutline.support.files import digest
from cutline.support.progress import notice

FITS_IN_LOCKSTEP = 6
"""At the paper's size a fit takes 2.5 GB with its optimiser, so six suit a 24 GB device."""


def run_trials(trials: Sequence[Trial], bench: Workbench, run: RunFolder) -> Generations:
    files: dict[Cell, dict[int, Path]] = defaultdict(dict)
    unfinished = []
    for trial in trials:
        decoding = trial.fit.blueprint.captioner.decoding.model_dump(exclude_defaults=True)
        key = digest(bench.key(trial.fit), trial.cell.condition, decoding)
        path = run.claim(f"generations/{file_stem(trial.cell, trial.fit.seed)}.jsonl", key)
        files[trial.cell][trial.fit.seed] = path
        folder = run.claim(f"checkpoints/{trial.fit.name}", bench.key(trial.fit))
        if is_finished(folder):
            bench.refresh(trial.fit, folder)
        if not path.is_file():
            unfinished.append(trial)
    if len(unfinished) < len(trials):
        notice(f"{len(trials) - len(unfinished)} of {len(trials)} generations files are done.")

    groups = _lockstep_groups([trial.fit for trial in unfinished])
    for number, fits in enumerate(groups):
        if number and fits[0].text != groups[number - 1][0].text:
            bench.shelf.forget_texts()
        notice(f"Group {number + 1} of {len(groups)}: {', '.join(fit.name for fit in fits)}")
        _run_group(fits, unfinished, files, bench, run)
        bench.shelf.forget_random_images()
    return files


def _run_group(
    fits: Sequence[Fit],
    unfinished: Sequence[Trial],
    files: Generations,
    bench: Workbench,
    run: RunFolder,
) -> None:
    folders = [(fit, run.path / "checkpoints" / fit.name) for fit in fits]
    if untrained := [(fit, folder) for fit, folder in folders if not is_finished(folder)]:
        bench.train(untrained, "Training")
    assignments = []
    for fit, folder in folders:
        model = load_trained(folder, read_description(folder), bench.shelf)
        for cell in (trial.cell for trial in unfinished if trial.fit == fit):
            view = bench.view(model, fit.blueprint, "test", cell.condition, fit.seed)
            assignments.append(Assignment(model, view, files[cell][fit.seed]))
    bench.caption(assignments, min(fit.blueprint.captioner.decoding.batch_size for fit in fits))


def _lockstep_groups(fits: Sequence[Fit]) -> list[list[Fit]]:
    """Fits that read the same text in the same order. Groups with one text are adjacent."""
    sharing: dict[object, dict[int, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for fit in fits:
        sharing[fit.text][fit.seed][fit.name] = fit
    return [
        list(alike.values())[start : start + FITS_IN_LOCKSTEP]
        for by_seed in sharing.values()
        for alike in by_seed.values()
        for start in range(0, len(alike), FITS_IN_LOCKSTEP)
    ]
