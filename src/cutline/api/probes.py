"""`probe`. Inputs are checked before torch is imported, which takes seconds."""

from collections.abc import Sequence

from cutline.analysis.result import StudyResult
from cutline.api.inputs import AnyPath, as_path, open_source
from cutline.api.loaded_model import AnyModel, options_from, ready_from
from cutline.conditions.naming import selector_named
from cutline.conditions.plugins import Named
from cutline.conditions.source import Subset
from cutline.corpus.store import Corpus
from cutline.models.ready_fit import ReadyFit
from cutline.models.reselecting import with_selector
from cutline.runs.folders import RunFolder, refuse_writing_to_input
from cutline.study.carrying_out import carry_out
from cutline.study.preflight import annotators_for
from cutline.study.preset import load_preset
from cutline.study.probing import Probes, probe_study
from cutline.support.errors import InputError
from cutline.support.progress import notice


def probe(
    model: AnyModel,
    corpus: AnyPath,
    output: AnyPath,
    *,
    images: AnyPath | None = None,
    limit: int | None = None,
    conditions: Sequence[Named] | None = None,
    selector: Named | None = None,
    shuffles: int = 3,
    baseline: str = "blank",
    likelihood_only: bool = False,
    preset: AnyPath = "cpu",
    prompt: str | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> StudyResult:
    """Measure how much a model relies on the photo, and write the run folder. It resumes.

    `conditions` and `selector` take built-in names, `module:function`, or decorated functions.
    `preset` gives only the tagger, the detector, the probes' settings and a selector of your own.
    `likelihood_only` scores the true captions and writes none, which is faster.
    """
    Probes.chosen(conditions, shuffles, baseline)
    settings = load_preset(str(preset))
    selector = selector or next(iter(settings.context.plugins), None)
    selection = selector_named(selector) if selector else None
    refuse_writing_to_input(as_path(output), as_path(corpus))
    opened = open_source(corpus, images)
    options = options_from(locals() | {"selector": None})  # a loaded model may be given one too
    Subset(opened, limit).require(["test"] if opened.states_splits else [])
    ready = ready_from(model, options)
    # Again, since the preset and the model may have brought plug-ins of the same names.
    probes = Probes.chosen(conditions, shuffles, baseline, ready.plugin)
    probes = probes if conditions else probes.possible_for(ready, opened)
    ready = with_selector(ready, selection, device) if selection else ready
    if baseline == "none" and ready.needs_photo:
        raise InputError(f"{ready.name} was trained with photos, and needs one. Drop --baseline.")
    if likelihood_only and not ready.model.can_score:
        raise InputError(
            f"{ready.name} gives no log-probabilities. Drop --likelihood-only, or name a model "
            "that does."
        )
    annotators = annotators_for(settings, opened, device)
    reader = ready.reader(_tested(opened, limit, ready), annotators)
    with RunFolder.open(as_path(output)) as run:
        from cutline.report.run_folder import write_views

        study = probe_study(ready, reader, settings, probes, run, writes=not likelihood_only)
        return carry_out(study, run, lambda result: write_views(result, opened, run.path))


def _tested(corpus: Corpus, limit: int | None, fit: ReadyFit) -> Subset:
    if corpus.states_splits or fit.trained_on == corpus.fingerprint:
        Subset(corpus).require(["test"])
        return Subset(corpus, limit, tested=corpus.index("test"))
    notice(f"{corpus.name} states no splits, so it is used whole.")
    return Subset(corpus, limit, tested=corpus.entries())
