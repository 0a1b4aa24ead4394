"""Caption news photos, and measure what the photo adds.

The names exported here are the whole public API. They load on first use, to keep start-up quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cutline.support.version import __version__ as __version__

if TYPE_CHECKING:
    from cutline.analysis.result import Finding as Finding
    from cutline.analysis.result import Row as Row
    from cutline.analysis.result import StudyResult as StudyResult
    from cutline.api.captions import caption as caption
    from cutline.api.corpora import ImportSummary as ImportSummary
    from cutline.api.corpora import import_corpus as import_corpus
    from cutline.api.generations import generate as generate
    from cutline.api.models import train as train
    from cutline.api.probes import probe as probe
    from cutline.api.samples import conditioned_samples as conditioned_samples
    from cutline.api.scores import compare as compare
    from cutline.api.scores import score as score
    from cutline.api.stats import CorpusStats as CorpusStats
    from cutline.api.stats import corpus_stats as corpus_stats
    from cutline.api.studies import download_models as download_models
    from cutline.api.studies import plan_study as plan_study
    from cutline.api.studies import run_demo as run_demo
    from cutline.api.studies import run_study as run_study
    from cutline.conditions.conditioned import ConditionedSample as ConditionedSample
    from cutline.editorial.draft import Draft as Draft
    from cutline.explain.effects import Effect as Effect
    from cutline.models.protocols import Captioner as Captioner
    from cutline.models.protocols import Trainable as Trainable
    from cutline.runs.cells import Provenance as Provenance
    from cutline.scoring.result import Comparison as Comparison
    from cutline.scoring.result import Contrast as Contrast
    from cutline.scoring.result import Scores as Scores
    from cutline.scoring.uncertainty import Difference as Difference
    from cutline.scoring.uncertainty import Estimate as Estimate
    from cutline.study.dry_run.plan import StudyPlan as StudyPlan
    from cutline.support.errors import CutlineError as CutlineError
    from cutline.support.errors import InputError as InputError
    from cutline.support.errors import Interrupted as Interrupted

_EXPORTS = {
    "api.captions": ("caption",),
    "api.corpora": ("ImportSummary", "import_corpus"),
    "api.generations": ("generate",),
    "api.models": ("train",),
    "api.probes": ("probe",),
    "api.samples": ("conditioned_samples",),
    "api.scores": ("compare", "score"),
    "api.stats": ("CorpusStats", "corpus_stats"),
    "api.studies": ("download_models", "plan_study", "run_demo", "run_study"),
    "conditions.conditioned": ("ConditionedSample",),
    "editorial.draft": ("Draft",),
    "explain.effects": ("Effect",),
    "models.protocols": ("Captioner", "Trainable"),
    "scoring.result": ("Comparison", "Contrast", "Scores"),
    "scoring.uncertainty": ("Difference", "Estimate"),
    "runs.cells": ("Provenance",),
    "study.dry_run.plan": ("StudyPlan",),
    "analysis.result": ("Finding", "Row", "StudyResult"),
    "support.errors": ("CutlineError", "InputError", "Interrupted"),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = sorted(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'cutline' has no attribute {name!r}")
    return getattr(import_module(f"cutline.{_MODULE_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
