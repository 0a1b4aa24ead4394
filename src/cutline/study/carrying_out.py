"""A study from start to result: fits, captions, analyses, and a record of how."""

import platform
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

from cutline.analysis.analyse import analyse
from cutline.analysis.result import StudyResult
from cutline.encoders.settings import TEXT_ENCODER_EMBEDDINGS
from cutline.runs.cells import FLOOR, Cell, Generations, Provenance
from cutline.runs.folders import VIEWS, RunFolder
from cutline.study.captioning import write_floor
from cutline.study.curves import curves_of
from cutline.study.departures import departures, shareable
from cutline.study.evidence import gather_evidence
from cutline.study.fitting import claim_trials, run_trials, unfinished_of
from cutline.study.grid import Trial
from cutline.study.preset import Preset
from cutline.study.workbench import Workbench
from cutline.support import team
from cutline.support.files import digest
from cutline.support.locks import held
from cutline.support.version import __version__

LIBRARIES = ("torch", "transformers", "timm", "spacy", "numpy", "pillow")


def conduct(
    preset_name: str,
    preset: Preset,
    trials: Sequence[Trial],
    mine: Sequence[Trial],
    ready: Generations,
    bench: Workbench,
    run: RunFolder,
    publish: Callable[[StudyResult], None],
) -> StudyResult:
    """Run `mine`, then analyse whichever of `trials` any job has finished."""
    corpus = bench.subset.corpus
    provenance = _provenance(preset_name, preset, trials, bench)
    configuration = asdict(provenance) | {"settings": preset.model_dump(mode="json")}
    for view in VIEWS:  # an unfinished run must not show the results of other settings
        run.claim(view, digest(preset.outcome_key, bench.subset.key, _made_with(provenance)))
    run.describe(configuration)
    claim_trials(trials, bench, run)
    # First, so that a tagger or detector that cannot work fails before hours of training.
    evidence = gather_evidence(
        bench.reader(preset),
        preset,
        dict.fromkeys(trial.cell.condition for trial in trials),
        crop=preset.crop,
        finds_people=corpus.supplies_boxes or preset.covers_people,
    )
    run_trials(mine, bench, run)
    floor = write_floor(bench.subset, run)
    run.set_aside_unclaimed("generations")
    # Jobs report in turn, so the last report to be written has seen every cell.
    with held(run.path, "report"):
        missing = [trial.name for trial in unfinished_of(trials, run)]
        finished = [trial for trial in trials if trial.name not in missing]
        generations: dict[Cell, dict[int, Path]] = defaultdict(dict)
        for trial in finished:
            generations[trial.cell][trial.fit.seed] = run.path / trial.file
        for cell, files in ready.items():
            generations[cell].update(files)
        generations[Cell(FLOOR)] = {0: floor}
        provenance = replace(provenance, missing=tuple(missing))
        result = analyse(corpus, evidence, dict(generations), bench.annotators.tagger, provenance)
        result = replace(result, _curves=curves_of((trial.fit for trial in finished), run.path))
        team.led(lambda: publish(result))
    return result


def _made_with(provenance: Provenance) -> dict[str, object]:
    """All but the device, in which the jobs of one run may differ."""
    return asdict(provenance) | {"details": {**provenance.details, "Device": None}}


def _provenance(
    preset_name: str, preset: Preset, trials: Sequence[Trial], bench: Workbench
) -> Provenance:
    corpus, tagger = bench.subset.corpus, bench.annotators.tagger.signature
    details = {
        "cutline": __version__,
        "Python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "Device": str(bench.shelf.runtime),
        "Corpus fingerprint": corpus.fingerprint,
    }
    detector = None
    if corpus.supplies_boxes:
        detector = details["People"] = "the corpus's own boxes"
    elif preset.covers_people:
        detector = shareable(preset.detector.name)
        details["People"] = f"{detector}, {bench.annotators.detector.signature}"
    for trial in trials:
        for name, revision in bench.revisions(trial.fit.blueprint).items():
            details[shareable(name)] = revision
        captioner = trial.fit.blueprint.captioner
        reads_vectors = captioner.decoder.article == "word_vectors"
        if reads_vectors and captioner.word_vectors == TEXT_ENCODER_EMBEDDINGS:
            details[f"{trial.cell.model} vectors"] = (
                f"not GloVe: the static embeddings of {shareable(captioner.text_encoder)}"
            )
    for ready in preset.generations:
        name = f"{ready.model}, {ready.vision}, {ready.condition}, seed {ready.seed}"
        details[name] = f"made elsewhere: {shareable(ready.file)}"
    templates = {t.cell.model: t.fit.blueprint.captioner.decoder.templates for t in trials}
    seeds = [trial.fit.seed for trial in trials] + [ready.seed for ready in preset.generations]
    used = bench.subset.entries if trials else ["test"]
    return Provenance(
        dataset=corpus.name,
        is_generated=corpus.is_generated,
        samples={split: len(bench.subset.entries[split]) for split in used},
        preset=shareable(preset_name),
        seeds=tuple(sorted(set(seeds))),
        limit=bench.subset.limit,
        tagger=tagger,
        details=details,
        departures=tuple(departures(preset, bench.subset, tagger, detector)),
        cover_colour=preset.probes.colour,
        oracles=tuple(model for model, kind in templates.items() if kind == "oracle"),
    )
