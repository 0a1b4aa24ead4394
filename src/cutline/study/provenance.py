"""A record of how a grid's figures were made."""

import platform
from collections.abc import Sequence
from importlib.metadata import version

from cutline.conditions.source import Readers
from cutline.encoders.settings import TEXT_ENCODER_EMBEDDINGS
from cutline.runs.cells import Provenance
from cutline.study.departures import departures, shareable
from cutline.study.grid import Trial
from cutline.study.preset import Preset
from cutline.support.version import __version__

LIBRARIES = ("torch", "transformers", "timm", "spacy", "numpy", "pillow")


def provenance_of(
    preset_name: str, preset: Preset, trials: Sequence[Trial], readers: Readers, device: str
) -> Provenance:
    corpus, tagger = readers.subset.corpus, readers.annotators.tagger.signature
    details = {
        "cutline": __version__,
        "Python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
        "Device": device,
        "Corpus fingerprint": corpus.fingerprint,
    }
    detector = None
    if corpus.supplies_boxes:
        detector = details["People"] = "the corpus's own boxes"
    elif preset.covers_people:
        detector = shareable(preset.detector.name)
        details["People"] = f"{detector}, {readers.annotators.detector.signature}"
    for trial in trials:
        for name, revision in trial.fit.blueprint.revisions().items():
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
    used = readers.subset.entries if trials else ["test"]
    return Provenance(
        dataset=corpus.name,
        is_generated=corpus.is_generated,
        samples={split: len(readers.subset.entries[split]) for split in used},
        preset=shareable(preset_name),
        seeds=tuple(sorted(set(seeds))),
        limit=readers.subset.limit,
        tagger=tagger,
        details=details,
        departures=tuple(departures(preset, readers.subset, tagger, detector)),
        cover_colour=preset.probes.colour,
        oracles=tuple(model for model, kind in templates.items() if kind == "oracle"),
    )
