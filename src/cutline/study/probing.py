"""Test-time probes of a model that is not retrained, from its replies to a result."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from cutline.analysis.reliance import Asked, analyse_probes
from cutline.analysis.result import StudyResult
from cutline.captioning.journal import Journal
from cutline.conditions.registry import CONDITIONS, Condition
from cutline.conditions.source import Reader
from cutline.conditions.view import View
from cutline.models.lookup import ReadyModel
from cutline.runs.cells import FLOOR, Cell, Provenance
from cutline.runs.folders import VIEWS, RunFolder
from cutline.scoring.generations import write_generations
from cutline.study.captioning import as_generations, replies_to, write_floor
from cutline.study.departures import shareable
from cutline.study.evidence import gather_evidence
from cutline.study.preset import TEXT_ONLY, Preset
from cutline.support.files import digest
from cutline.support.progress import notice, progress
from cutline.support.version import __version__

PROBES = ("incongruent", "same_article_swap", "cover", "random_cover", "em", "nem")
"""Those that run unless the user chooses."""
OTHER_PROBES = ("silhouette", "people_only", "eo")
VISION = "own"
RELIANCE = (
    "These are test-time probes. They measure how much this model relies on the photo, and not "
    "what a model retrained with or without photos would gain."
)


@dataclass(frozen=True)
class Plan:
    conditions: tuple[str, ...]
    shuffles: int
    baseline: str
    """What stands for no photo: "blank" or "none"."""


def probe_model(
    model: ReadyModel, reader: Reader, preset: Preset, plan: Plan, run: RunFolder
) -> StudyResult:
    subset = reader.subset
    views = [(asked, view) for asked, view in _views(model, reader, preset, plan) if len(view)]
    conditions = dict.fromkeys(asked.cell.condition for asked, _ in views)
    for name in set(plan.conditions) - set(conditions):
        notice(f"{name} is left out: no article has two different photos.")
    provenance = _provenance(model, reader, preset, plan)
    configuration = asdict(provenance) | {"model": model.key, "probes": asdict(plan)}
    key = digest(configuration, preset.probes.model_dump(), preset.detector.model_dump())
    for name in VIEWS:
        run.claim(name, key)
    run.describe(configuration)
    covers = any(CONDITIONS[name].cover for name in conditions)
    finds_people = covers or subset.corpus.supplies_boxes
    evidence = gather_evidence(reader, preset, conditions, model.wants.crop, finds_people)

    journal = Journal(run.claim("replies.jsonl", model.key), model, scores=True)
    files: dict[Asked, Path] = {}
    with progress("Probing", sum(len(view) for _, view in views)) as advance:
        for asked, view in views:
            files[asked] = run.claim(f"generations/{asked.stem}.jsonl", key)
            replies = replies_to(view, journal, advance, attempt=int(asked.is_repeat))
            write_generations(files[asked], as_generations(replies))
            journal.require_a_reply()
    if journal.first_error:
        notice(f"The first error was {journal.first_error}. Running again retries those samples.")
    floor = write_floor(subset, run)
    run.set_aside_unclaimed("generations")
    tagger = reader.annotators.tagger
    return analyse_probes(subset.corpus, evidence, files, floor, tagger, provenance)


def _views(
    model: ReadyModel, reader: Reader, preset: Preset, plan: Plan
) -> Iterator[tuple[Asked, View]]:
    wants = replace(model.wants, probes=preset.probes)
    name = model.name + " (probed)" * (model.name == FLOOR)
    for condition in ("original", *plan.conditions):
        shown, cell = CONDITIONS[condition], Cell(name, VISION, "original", condition)
        for seed in range(plan.shuffles if shown.photo == "other_article" else 1):
            view = View(reader, "test", shown, wants, seed)
            yield Asked(cell, seed, len(view)), view
        if not shown.needs_vision:
            without = replace(wants, photo=wants.photo and plan.baseline == "blank")
            view = View(reader, "test", Condition(shown.text, "blank"), without, 0)
            yield Asked(replace(cell, vision=TEXT_ONLY), 0, len(view)), view
    view = View(reader, "test", CONDITIONS["original"], wants, 0)
    yield Asked(Cell(name, VISION), 0, len(view), is_repeat=True), view


def _provenance(model: ReadyModel, reader: Reader, preset: Preset, plan: Plan) -> Provenance:
    subset, context = reader.subset, model.context
    details = {"cutline": __version__, "Corpus fingerprint": subset.corpus.fingerprint}
    details |= model.details
    details["Context"] = f"{context.selection}, at most {context.tokens} tokens"
    if model.resolution:
        details["Photo as seen"] = model.resolution(subset.photo(subset.entries["test"][0]).load())
    if subset.corpus.supplies_boxes:
        details["People"] = "the corpus's own boxes"
    elif any(CONDITIONS[name].cover for name in plan.conditions):
        signature = reader.annotators.detector.signature
        details["People"] = f"{shareable(preset.detector.name)}, {signature}"
    stand_in = " “No photo” means a blank image." if plan.baseline == "blank" else ""
    is_oracle = model.wants.template
    return Provenance(
        dataset=subset.corpus.name,
        is_generated=subset.corpus.is_generated,
        samples={"test": len(subset.entries["test"])},
        preset="none: the model is used as it is",
        seeds=tuple(range(plan.shuffles if "incongruent" in plan.conditions else 1)),
        limit=subset.limit,
        tagger=reader.annotators.tagger.signature,
        details=details,
        departures=("The paper retrains its models under most probes; nothing is retrained here.",),
        cover_colour=preset.probes.colour,
        oracles=(model.name,) * is_oracle,
        notes=(RELIANCE + stand_in,),
    )
