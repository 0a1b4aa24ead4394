"""Running a grid: train what is not trained, and write the captions that are not written."""

from collections.abc import Sequence
from contextlib import ExitStack

from cutline.captioning.loop import Assignment
from cutline.models.checkpoint import load_trained
from cutline.models.description import is_finished, read_description
from cutline.runs.folders import RunFolder
from cutline.study.grid import Fit, Trial
from cutline.study.scheduling import sharing_sets
from cutline.study.workbench import Workbench
from cutline.support import team
from cutline.support.files import digest
from cutline.support.progress import notice


def trial_key(trial: Trial, bench: Workbench) -> str:
    """Changes whenever the trial's captions would have to be written again."""
    decoding = trial.fit.blueprint.captioner.decoding.model_dump(exclude_defaults=True)
    return digest(bench.key(trial.fit), trial.cell.condition, decoding)


def claim_trials(trials: Sequence[Trial], bench: Workbench, run: RunFolder) -> None:
    for trial in trials:
        run.claim(trial.file, trial_key(trial, bench))
    for fit in {trial.fit.name: trial.fit for trial in trials}.values():
        bench.refresh(fit, run.claim(fit.folder, bench.key(fit)))


def run_trials(trials: Sequence[Trial], bench: Workbench, run: RunFolder) -> None:
    unfinished = unfinished_of(trials, run)
    if len(unfinished) < len(trials):
        notice(f"{len(trials) - len(unfinished)} of {len(trials)} generations files are done.")
    sets = sharing_sets(trial.fit for trial in unfinished)
    done, total = 0, sum(map(len, sets))
    for number, alike in enumerate(sets):
        if number and alike[0].text != sets[number - 1][0].text:
            bench.shelf.forget_texts()
        for fits in bench.lockstep_groups(alike):
            names = [fit.name for fit in fits]
            with ExitStack() as stack:
                for name in names:
                    stack.enter_context(run.fit_lock(name))
                notice(f"Fits {done + 1} to {done + len(fits)} of {total}: {', '.join(names)}")
                # Another job may have finished some since this one began.
                left = unfinished_of([t for t in unfinished if t.fit.name in names], run)
                _run_group(fits, left, bench, run)
            done += len(fits)
            bench.clear()


def unfinished_of(trials: Sequence[Trial], run: RunFolder) -> list[Trial]:
    written = team.led(lambda: [(run.path / trial.file).is_file() for trial in trials])
    return [trial for trial, is_written in zip(trials, written, strict=True) if not is_written]


def _run_group(
    fits: Sequence[Fit], trials: Sequence[Trial], bench: Workbench, run: RunFolder
) -> None:
    folders = [(fit, run.path / fit.folder) for fit in fits if any(t.fit == fit for t in trials)]
    if untrained := [(fit, folder) for fit, folder in folders if not is_finished(folder)]:
        bench.train(untrained, "Training")
        bench.clear()
    assignments = []
    for fit, folder in folders:
        model = load_trained(folder, read_description(folder), bench.shelf)
        for trial in (trial for trial in trials if trial.fit == fit):
            view = bench.view(model, fit.blueprint, "test", trial.cell.condition, fit.seed)
            size, key = fit.blueprint.captioner.decoding.batch_size, trial_key(trial, bench)
            assignments.append(Assignment(model, view, size, run.path / trial.file, key))
    bench.caption(assignments)
