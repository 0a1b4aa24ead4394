"""`study` and `demo`. Inputs are checked before torch is imported, which takes seconds."""

import tempfile
from pathlib import Path

from cutline.annotate.annotators import Annotators
from cutline.annotate.taggers import NEWSROOM
from cutline.api.inputs import AnyPath, as_path, open_subset
from cutline.conditions.source import Subset
from cutline.corpus.importing import import_source
from cutline.corpus.newsroom import writer as newsroom
from cutline.corpus.sample import SPLITS
from cutline.corpus.store import Corpus
from cutline.study.folders import RunFolder, refuse_writing_to_input
from cutline.study.grid import file_stem, trials_of
from cutline.study.preflight import annotators_for, feasible, fetch_for_study
from cutline.study.preset import Preset, load_preset
from cutline.study.ready import adopt
from cutline.study.result import StudyResult
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest
from cutline.support.progress import notice


def run_study(
    corpus: AnyPath,
    output: AnyPath,
    *,
    preset: AnyPath,
    images: AnyPath | None = None,
    limit: int | None = None,
    seeds: int = 1,
    device: str | None = None,
) -> StudyResult:
    """Train and test a preset's grid, and write the run folder. Running it again resumes."""
    settings = load_preset(str(preset))
    _check_seeds(seeds)
    refuse_writing_to_input(as_path(output), as_path(corpus))
    subset = open_subset(corpus, images, limit, SPLITS if settings.grid else ["test"])
    with RunFolder.open(as_path(output)) as run:
        return _study(subset, run, str(preset), settings, seeds, device)


def run_demo(
    output: AnyPath = "runs/demo",
    *,
    preset: AnyPath = "demo",
    null: bool = False,
    limit: int | None = None,
    seeds: int = 1,
    device: str | None = None,
) -> StudyResult:
    """The study on a generated newsroom. With `null`, its pictures have nothing to tell."""
    settings = load_preset(str(preset))
    _check_seeds(seeds)
    with RunFolder.open(as_path(output)) as run:
        subset = Subset(_newsroom(run, null), limit)
        return _study(subset, run, str(preset), settings, seeds, device)


def download_models(preset: AnyPath) -> list[str]:
    """Fetch every pretrained model that a preset needs, and return their names."""
    settings = load_preset(str(preset))
    # The encoders come first, so that a spaCy model that is not installed yet holds up nothing.
    trials = trials_of(settings, [0], Annotators(NEWSROOM))
    hub.fetch_all(name for trial in trials for name in trial.fit.blueprint.hub_models)
    annotators = annotators_for(settings, None)
    return fetch_for_study(settings, trials_of(settings, [0], annotators), annotators, None)


def _study(
    subset: Subset, run: RunFolder, name: str, preset: Preset, seeds: int, device: str | None
) -> StudyResult:
    annotators = annotators_for(preset, subset.corpus, device)
    trials = feasible(trials_of(preset, range(seeds), annotators), subset)
    stems = {file_stem(trial.cell, trial.fit.seed) for trial in trials}
    ready = adopt(preset.generations, subset, run, stems)
    fetch_for_study(preset, trials, annotators, subset.corpus)

    from cutline.encoders.runtime import Runtime
    from cutline.encoders.shelf import Shelf
    from cutline.report.run_folder import write_views
    from cutline.study.conduct import conduct
    from cutline.study.workbench import Workbench

    shelf = Shelf(Runtime.choose(device, preset.precision), preset.cache_gb)
    result = conduct(name, preset, trials, ready, Workbench(subset, annotators, shelf), run)
    write_views(result, subset.corpus, run.path)
    return result


def _newsroom(run: RunFolder, null: bool) -> Corpus:
    generator = sorted(Path(newsroom.__file__).parent.glob("*.py"))
    folder = run.claim("corpus", digest(null, [file_digest(file) for file in generator]))
    if not folder.exists():
        notice("Generating a newsroom: invented stories and drawn pictures.")
        with tempfile.TemporaryDirectory() as scratch:
            source = newsroom.write_newsroom(Path(scratch), null=null)
            name = "Generated newsroom" + (" (unrelated pictures)" if null else "")
            import_source(source, folder, name=name, is_generated=True)
    return Corpus(folder)


def _check_seeds(seeds: int) -> None:
    if seeds < 1:
        raise InputError(f"--seeds is {seeds}. Give how many times to train each model: 1 or more.")
