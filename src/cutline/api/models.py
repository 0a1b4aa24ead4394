"""`train` and `generate`. Inputs are checked before torch is imported, which takes seconds."""

from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cutline.annotate.annotators import Annotators
from cutline.api.inputs import AnyPath, as_path, open_subset
from cutline.models.description import Description, is_finished, read_description
from cutline.scoring.generations import read_generations
from cutline.study.cells import Cell
from cutline.study.folders import model_folder, refuse_writing_to_input
from cutline.study.grid import fit_of
from cutline.study.preflight import annotators_for, models_of_fits
from cutline.study.preset import TEXT_ONLY, load_preset
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.progress import notice
from cutline.support.settings import merge

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")


def train(
    corpus: AnyPath,
    output: AnyPath,
    *,
    model: str,
    preset: AnyPath = "cpu",
    vision: str | None = None,
    images: AnyPath | None = None,
    limit: int | None = None,
    seed: int = 0,
    device: str | None = None,
) -> Path:
    """Train one model, and return its folder. Running it again resumes.

    `vision` is "none" or one of the preset's image encoders, by default its first.
    """
    settings = load_preset(str(preset))
    vision = settings.vision_name(vision or next(iter(settings.vision), TEXT_ONLY))
    cell = Cell(settings.model_name(model), vision)
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")
    folder = as_path(output)
    refuse_writing_to_input(folder, as_path(corpus))
    subset = open_subset(corpus, images, limit, ["train", "val"])
    annotators = annotators_for(settings, subset.corpus, device)
    fit = fit_of(settings, cell, seed, annotators)
    hub.fetch_all(models_of_fits([fit], annotators, subset.corpus))

    from cutline.encoders.runtime import Runtime
    from cutline.encoders.shelf import Shelf
    from cutline.study.workbench import Workbench

    shelf = Shelf(Runtime.choose(device, settings.precision), settings.cache_gb)
    bench = Workbench(subset, annotators, shelf)
    with model_folder(folder, bench.key(fit)):
        if is_finished(folder):
            bench.refresh(fit, folder)
            notice(f"{folder} is already trained with these settings and data.")
        else:
            bench.train([(fit, folder)], "Training")
    return folder


def generate(
    model: AnyPath,
    corpus: AnyPath,
    output: AnyPath,
    *,
    split: str = "test",
    images: AnyPath | None = None,
    limit: int | None = None,
    beams: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> Path:
    """Caption one split with a trained model, and return the generations file.

    A model that a `module:factory` built is loaded only if `factory` names it again.
    """
    folder, file = as_path(model), as_path(output)
    description = _with_beams(read_description(folder), beams)
    blueprint = description.blueprint
    if blueprint.captioner.factory != factory:
        wanted = blueprint.captioner.factory
        remedy = f"If you trust that code, add --factory {wanted}" if wanted else "Drop --factory"
        raise InputError(f"{folder} was built by {wanted or 'cutline itself'}. {remedy}.")
    if file.is_dir() or file.resolve().parent == folder.resolve():
        raise InputError(f"-o is {file}. Give a file outside the model, such as captions.jsonl.")
    if file.suffix.lower() in TABLE_SUFFIXES:
        raise InputError(f"-o is {file}, but captions are written as JSON Lines. End it in .jsonl.")
    if file.is_file() and file.stat().st_size:
        try:
            read_generations(file)
        except InputError:
            raise InputError(f"{file} exists and is no generations file. Change -o.") from None
    refuse_writing_to_input(file, as_path(corpus))
    subset = open_subset(corpus, images, limit, [split])
    hub.fetch_all(blueprint.hub_models)
    if description.condition != "original":
        notice(f"{folder} was trained under {description.condition}, and is tested under it too.")

    from cutline.encoders.runtime import Runtime
    from cutline.encoders.shelf import Shelf
    from cutline.models.checkpoint import load_trained
    from cutline.study.workbench import Assignment, Workbench

    annotators = Annotators(blueprint.tagger, blueprint.detector, device)
    bench = Workbench(subset, annotators, Shelf(Runtime.choose(device, blueprint.precision)))
    loaded = load_trained(folder, description, bench.shelf)
    view = bench.view(loaded, blueprint, split, description.condition, description.seed)
    bench.caption([Assignment(loaded, view, file)], blueprint.captioner.decoding.batch_size)
    return file


def _with_beams(description: Description, beams: int | None) -> Description:
    if beams is None:
        return description
    change: dict[str, Any] = {"blueprint": {"captioner": {"decoding": {"beams": beams}}}}
    try:
        return Description.model_validate(merge(description.model_dump(), change))
    except ValidationError as error:
        raise InputError(f"--beams is {beams}. Give 1 or more.") from error
