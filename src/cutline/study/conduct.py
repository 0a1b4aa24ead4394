"""A study from start to result: fits, captions, analyses, and a record of how."""

import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

from cutline.encoders.settings import TEXT_ENCODER_EMBEDDINGS
from cutline.study.analysis.analyse import analyse
from cutline.study.cells import Provenance
from cutline.study.evidence import gather_evidence
from cutline.study.folders import RunFolder
from cutline.study.grid import Trial
from cutline.study.preset import Preset
from cutline.study.result import StudyResult
from cutline.study.runner import run_trials
from cutline.study.workbench import Workbench
from cutline.support.version import __version__

LIBRARIES = ("torch", "transformers", "timm", "spacy", "numpy", "pillow")


def conduct(
    preset_name: str, preset: Preset, trials: Sequence[Trial], bench: Workbench, run: RunFolder
) -> StudyResult:
    provenance = _provenance(preset_name, trials, bench)
    run.describe(asdict(provenance) | {"settings": preset.model_dump(mode="json")})
    generations = run_trials(trials, bench, run)
    evidence = gather_evidence(bench.reader(preset))
    return analyse(bench.subset.corpus, evidence, generations, bench.annotators.tagger, provenance)


def _provenance(preset_name: str, trials: Sequence[Trial], bench: Workbench) -> Provenance:
    corpus = bench.subset.corpus
    details = {
        "cutline": __version__,
        "Python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "Device": str(bench.shelf.runtime),
        "Corpus fingerprint": corpus.fingerprint,
    }
    for trial in trials:
        for name, revision in bench.revisions(trial.fit.blueprint).items():
            details[_shareable(name)] = revision
        captioner = trial.fit.blueprint.captioner
        reads_vectors = captioner.decoder.article == "word_vectors"
        if reads_vectors and captioner.word_vectors == TEXT_ENCODER_EMBEDDINGS:
            details[f"{trial.cell.model} vectors"] = (
                f"not GloVe: the static embeddings of {_shareable(captioner.text_encoder)}"
            )
    return Provenance(
        dataset=corpus.name,
        is_generated=corpus.is_generated,
        samples={split: len(entries) for split, entries in bench.subset.entries.items()},
        preset=_shareable(preset_name),
        seeds=tuple(dict.fromkeys(trial.fit.seed for trial in trials)),
        limit=bench.subset.limit,
        tagger=bench.annotators.tagger.signature,
        details=details,
    )


def _shareable(name: str) -> str:
    """A report travels, so it names a local file without its folders."""
    return Path(name).name if Path(name).exists() else name
