"""`analyse`. It imports torch only to annotate what the cache does not hold."""

from collections.abc import Sequence

from cutline.analysis.result import StudyResult
from cutline.api.inputs import AnyPath, as_path, open_source
from cutline.corpus.store import Corpus
from cutline.runs.folders import RunFolder, refuse_other_runs, refuse_writing_to_input
from cutline.study.carrying_out import carry_out
from cutline.study.preflight import annotators_for
from cutline.study.preset import preset_for
from cutline.study.reanalysis import matched, outside_study
from cutline.study.systems import Systems, cells_named
from cutline.support.progress import notice

MANY_PHOTOS = 500


def analyse(
    corpus: AnyPath,
    output: AnyPath,
    systems: Systems,
    *,
    images: AnyPath | None = None,
    split: str = "test",
    limit: int | None = None,
    common: bool = False,
    people: bool = True,
    metrics: Sequence[str] = (),
    matching: str | None = None,
    clip_model: str | None = None,
    tagger: str | None = None,
    preset: AnyPath | None = None,
    device: str | None = None,
) -> StudyResult:
    """The whole report for captions made anywhere. The first system is the baseline.

    `systems` maps NAME, NAME:none or NAME:CONDITION to whatever `score` takes, or to a list of
    files, one a seed. `common` keeps only the photos that every file captions. `people=False`
    runs no detector. `preset` gives the context, tagger and detector.
    """
    cells, folder = cells_named(systems), as_path(output)
    refuse_writing_to_input(folder, as_path(corpus))
    refuse_other_runs(folder, "systems")
    opened = open_source(corpus, images)
    name, settings = preset_for(opened, preset)
    settings = settings.scored_with(
        tagger=tagger, metrics=metrics, matching=matching, clip_model=clip_model
    )
    subset, samples, files = matched(cells, opened, split, limit, common)
    _announce(opened, people, len(samples))
    annotators = annotators_for(settings, opened, device)
    # What part of the frame a model sees is known only from a preset that its user names.
    crop = None if preset is None and not opened.is_generated else settings.crop
    with RunFolder.open(folder) as run:
        from cutline.report.run_folder import write_views

        study = outside_study(
            files, subset, samples, name, settings, annotators, run, crop=crop, people=people
        )
        return carry_out(study, run, lambda result: write_views(result, opened, run.path))


def _announce(corpus: Corpus, people: bool, photos: int) -> None:
    if people and photos > MANY_PHOTOS and not corpus.supplies_boxes:
        notice("Finding people is slow on a CPU, and done once a photo. --no-people leaves it out.")
