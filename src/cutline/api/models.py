"""`train`. Inputs are checked before torch is imported, which takes seconds."""

from collections.abc import Sequence
from pathlib import Path

from cutline.api.inputs import AnyPath, as_path, open_source
from cutline.conditions.source import Readers, Subset
from cutline.models.description import is_finished, refresh
from cutline.runs.cells import Cell
from cutline.runs.folders import model_folder, refuse_writing_to_input
from cutline.runs.keys import fit_key
from cutline.study.grid import fit_of
from cutline.study.preflight import annotators_for, models_of_fits, require_archive
from cutline.study.preset import TEXT_ONLY, Preset, load_preset, preset_for
from cutline.support import hub, team
from cutline.support.errors import InputError
from cutline.support.progress import notice
from cutline.training.job import Job


def train(
    corpus: AnyPath,
    output: AnyPath,
    *,
    model: str,
    preset: AnyPath | None = None,
    vision: str | None = None,
    images: AnyPath | None = None,
    limit: int | None = None,
    seed: int = 0,
    device: str | None = None,
    max_hours: float | None = None,
    trackers: Sequence[str] = (),
) -> Path:
    """Train one model, and return its folder. Running it again resumes.

    With no `preset`, the paper's datasets get the paper's, and any other corpus "cpu".
    `vision` is "none" or one of the preset's image encoders, by default its first.
    """
    settings = load_preset(str(preset or "cpu"))
    if preset:  # before an import, which may take hours
        _cell(settings, model, vision)
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    folder = as_path(output)
    team.join(device)
    job = Job.starting_now(settings, folder, max_hours, trackers)
    refuse_writing_to_input(folder, as_path(corpus))
    with job.pacing.interruptible():
        subset = Subset(open_source(corpus, images), limit)
    name, settings = preset_for(subset.corpus, preset, "cpu")
    if not preset:
        notice(f"Using the preset {name}. --preset names another.")
    cell = _cell(settings, model, vision)
    is_mixture = bool(settings.recipe(cell.model).mixture)
    subset.require(["train"] if is_mixture else ["train", "val"])
    if is_mixture:
        require_archive(subset)
    annotators = annotators_for(settings, subset.corpus, device)
    fit = fit_of(settings, cell, seed, annotators)
    hub.fetch_all(models_of_fits([fit], annotators, subset.corpus))

    from cutline.encoders.runtime import Runtime
    from cutline.encoders.shelf import Shelf
    from cutline.training.trainer import Trainer

    shelf = Shelf(Runtime.choose(device, settings.precision), settings.cache_gb)
    readers = Readers(subset, annotators)
    with model_folder(folder, fit_key(fit, readers)):
        if is_finished(folder):
            refresh(folder, fit.blueprint)
            notice(f"{folder} is already trained with these settings and data.")
        else:
            Trainer(readers, shelf, job).train([(fit, folder)], "Training")
    return folder


def _cell(settings: Preset, model: str, vision: str | None) -> Cell:
    vision = settings.vision_name(vision or next(iter(settings.vision), TEXT_ONLY))
    return Cell(settings.model_name(model), vision)
