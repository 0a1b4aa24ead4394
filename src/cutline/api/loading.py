"""`load_model` and `load_run`: what a notebook keeps."""

from pathlib import Path

from cutline.analysis.result import StudyResult
from cutline.api.inputs import AnyPath, as_path
from cutline.api.loaded_model import LoadedModel, model_name, options_from
from cutline.conditions.plugins import Named
from cutline.models.lookup import default_model
from cutline.report.earlier_runs import rebuild_result
from cutline.report.stored_result import read_result
from cutline.runs.folders import CONFIGURATION, RESULT, ROWS, SUPERSEDED, RunFolder
from cutline.support.errors import InputError
from cutline.support.progress import notice


def load_model(
    name: AnyPath | None = None,
    *,
    prompt: str | None = None,
    selector: Named | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    beams: int | None = None,
    concurrency: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> LoadedModel:
    """Load a model once, to call as `model(photo, article)` or to give as `model`.

    `name` is anything that `caption` takes, and by default one that suits this machine.
    """
    options = options_from(locals())
    return LoadedModel(default_model(device) if name is None else model_name(name), options)


def load_run(folder: AnyPath) -> StudyResult:
    """The result in a run folder. Nothing is run or written, and the corpus is not needed."""
    path = as_path(folder, "The run")
    try:
        result = _read(path)
    except OSError as error:
        raise InputError(
            f"{error.filename}: cannot be read ({error.strerror}). Check the path and its "
            "permissions."
        ) from None
    if missing := result.provenance.missing:
        notice(f"{path} is unfinished. Its figures leave out: {', '.join(missing)}.")
    return result


def _read(path: Path) -> StudyResult:
    if not path.is_dir():
        problem = "this is a file" if path.exists() else "there is no such folder"
        raise InputError(f"{path}: {problem}. Give the folder that a run was written to.")
    run = RunFolder(path)
    # An earlier release may have put another study here since, and would leave this file behind.
    if (path / RESULT).is_file() and run.are_of_one_study(RESULT, ROWS):
        return read_result(path / RESULT)
    if not (path / CONFIGURATION).is_file():
        raise InputError(
            f"{path} is not a cutline run: it has no {CONFIGURATION}. Give the folder that a "
            "study, a probe or an analysis was written to."
        )
    if (path / ROWS).is_file():
        return rebuild_result(run)
    aside = sorted(str(file.parent) for file in path.glob(f"{SUPERSEDED}/*/{RESULT}"))
    raise InputError(
        f"{path} has no result yet. Wait for its job, or run its command again to carry on."
        + f" The results of other settings can be loaded from: {', '.join(aside)}." * bool(aside)
    )
