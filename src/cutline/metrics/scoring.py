"""`score` and `compare`. Neither loads a model unless captions have to be tagged."""

import json
import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from cutline.core.calling import passed_on
from cutline.core.errors import InputError
from cutline.core.files import refuse_replacing, write_text
from cutline.core.progress import notice
from cutline.formats.caption_files import holds_references, read_captions
from cutline.formats.caption_sources import Given, Source, source_of, sources_of
from cutline.formats.cleaning import CLEANINGS, cleaning_for, without_special_tokens
from cutline.formats.generations import NUMBERED_REFERENCES, Generation, are_own_records
from cutline.formats.spreadsheets import csv_text
from cutline.metrics.entities import (
    F1_METRICS,
    MATCHINGS,
    RARE_METRICS,
    Mentions,
    entity_statistics,
    f1_statistics,
)
from cutline.metrics.evaluation import METRICS, Evaluation, System, pair
from cutline.metrics.names import DEFAULT_CLIP_MODEL, FURTHER_METRICS, metric_names
from cutline.metrics.overlap import text_statistics
from cutline.metrics.pitfalls import about_special_tokens
from cutline.metrics.result import FORMAT_VERSION, Comparison, Scores
from cutline.metrics.statistic import Statistic
from cutline.metrics.taggers import Tagger, resolve_tagger
from cutline.metrics.uncertainty import MIN_RESAMPLES

if TYPE_CHECKING:
    from cutline.metrics.optional import FurtherMetrics


# Each sample's captions and scores, as CSV or JSON Lines.


def check_target(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl") or path.is_dir():
        raise InputError(f"--per-sample is {path}. Name a file that ends in .csv or .jsonl.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is being scored, and would be lost. Change --per-sample.")
    refuse_replacing(path, "--per-sample", _holds_sample_scores)


def _holds_sample_scores(file: IO[str]) -> bool:
    known = {"id", "article_id", "image", "reference", "generation", *METRICS, *FURTHER_METRICS}
    first = file.readline()
    if first.startswith("{"):
        return are_own_records([first, *file], {"signature"}, known)
    added = [
        name for name in first.strip().split(",") if name not in {*known, *NUMBERED_REFERENCES}
    ]
    return added == ["signature", "format_version"]


def write_sample_scores(path: Path, system: System, signature: str) -> None:
    records = _records(system, signature)
    if path.suffix.lower() == ".jsonl":
        write_text(path, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in records))
        return
    width = max(len(item.references) for item in system.items)
    columns = ["reference", *(f"reference_{number}" for number in range(2, width + 1))]
    rows = [record | dict(zip(columns, record["reference"], strict=False)) for record in records]
    header = ["id", "article_id", "image", *columns, "generation", *system.metrics]
    header += ["signature", "format_version"]
    write_text(path, csv_text(header, (map(row.get, header) for row in rows)))


def _records(system: System, signature: str) -> Iterator[dict[str, Any]]:
    values = {name: run.per_sample().tolist() for name, run in system.statistics.items()}
    for at, item in enumerate(system.items):
        yield {
            "id": item.id,
            "article_id": item.article_id,
            "image": item.image,
            "reference": item.references,
            "generation": item.generation,
            **dict.fromkeys(system.metrics),
            **{name: each[at] for name, each in values.items() if not math.isnan(each[at])},
            "signature": signature,
            "format_version": FORMAT_VERSION,
        }


AnyPath = str | PathLike[str]  # as in api.inputs, which would import the corpus and pyarrow
NO_TAGGER = "none"
AUTO = "auto"
MAX_RESAMPLES = 100_000


def score(
    file: Given,
    *,
    references: Given = (),
    tagger: str | None = None,
    stored_entities: bool = False,
    matching: str = "tell",
    cleaning: str = AUTO,
    metrics: str | Sequence[str] = (),
    corpus: AnyPath | None = None,
    images: AnyPath | None = None,
    clip_model: str = DEFAULT_CLIP_MODEL,
    resamples: int = 1000,
    seed: int = 0,
    per_sample: AnyPath | None = None,
) -> Scores:
    """The seven metrics of some captions, with 95% intervals.

    `file` is a path, a list of captions or of records, a dictionary from ids to captions, or a data
    frame. `references`, in the same forms, go with captions that have none.
    `tagger="none"` leaves out the entity metrics. `cleaning="tell"` is Tell's exactly, whatever the
    script. `per_sample` names a .csv or .jsonl file to write each sample's scores to.
    `metrics` adds any of "f1", "rare", "meteor" and
    "clip"; `corpus` holds the training captions for "rare", and the photos for "clip".
    """
    files, sources = [source_of(file, "captions")], sources_of(references, "references")
    target = None if per_sample is None else Path(per_sample).expanduser()
    if target:
        check_target(target, [one for one in files + sources if isinstance(one, Path)])
    evaluation, (system,) = passed_on(_prepare, locals(), references=sources)
    scores = evaluation.score(system)
    _announce([scores])
    if target:
        write_sample_scores(target, system, scores.signature)
    return scores


def compare(
    baseline: Given,
    *others: Given,
    references: Given = (),
    tagger: str | None = None,
    stored_entities: bool = False,
    matching: str = "tell",
    cleaning: str = AUTO,
    metrics: str | Sequence[str] = (),
    corpus: AnyPath | None = None,
    images: AnyPath | None = None,
    clip_model: str = DEFAULT_CLIP_MODEL,
    resamples: int = 1000,
    seed: int = 0,
) -> Comparison:
    """Each other file minus the baseline, paired by sample, with Holm's correction across files."""
    if not others:
        raise InputError("Give the baseline and at least one more file: cutline compare FILE FILE")
    names = ["baseline", *(f"system {number}" for number, _ in enumerate(others, 1))]
    files = list(map(source_of, [baseline, *others], names))
    sources = sources_of(references, "references")
    evaluation, systems = passed_on(_prepare, locals(), references=sources)
    comparison = evaluation.compare(systems[0], systems[1:])
    _announce([comparison.baseline, *(contrast.scores for contrast in comparison.comparisons)])
    enough = MIN_RESAMPLES * len(others)
    if 0 < resamples < enough:
        notice(
            f"With {len(others)} systems, no corrected p-value can fall below 0.05. "
            f"Give --resamples {enough} or more."
        )
    return comparison


def _prepare(
    files: list[Source],
    references: list[Source],
    stored_entities: bool,
    matching: str,
    cleaning: str,
    resamples: int,
    seed: int,
    tagger: str | None = None,
    metrics: Sequence[str] = (),
    corpus: AnyPath | None = None,
    images: AnyPath | None = None,
    clip_model: str = DEFAULT_CLIP_MODEL,
) -> tuple[Evaluation, list[System]]:
    _check_settings(matching, cleaning, resamples, seed)
    asked = metric_names(metrics)
    corpus = _if_needed(asked, corpus, images, clip_model)
    if stored_entities and tagger is not None:
        raise InputError("--stored-entities uses no tagger. Give it or --tagger, not both.")
    if references and all(map(holds_references, files)):
        raise InputError(
            f"{files[0]}: this kind of file holds its own references. --references goes with "
            "results by id (JSON) or lines of text."
        )
    captions = [read_captions(file, references, stored_entities=stored_entities) for file in files]
    if len(files) > 1:
        captions = pair(files, captions)
    removed = [[] if cleaning == "tell" else _remove_special_tokens(items) for items in captions]
    if cleaning == AUTO:
        cleaning = cleaning_for(text for item in captions[0] for text in item.references)
    is_untagged = stored_entities or (tagger or "").lower() == NO_TAGGER
    finder = None if is_untagged else resolve_tagger(tagger)
    # Stored entities give F1 without a tagger.
    from_stored = [name for name in asked if stored_entities and name in F1_METRICS]
    names = [name for name in asked if name not in from_stored]
    further = passed_on(_further, locals(), items=captions[0]) if names else None
    signature, mentions = _mentions(captions, finder, stored_entities)
    added: list[dict[str, Statistic]] = [{} for _ in captions]
    if further:
        with closing(further):
            added = [further.statistics([item.generation for item in items]) for items in captions]
    systems = []
    for at, (file, items) in enumerate(zip(files, captions, strict=True)):
        statistics = text_statistics(
            [item.references for item in items], [item.generation for item in items], cleaning
        )
        if mentions:
            statistics |= entity_statistics(*mentions[at], matching)
        if from_stored:
            both = f1_statistics(*mentions[at], matching)
            statistics |= {name: both[name] for name in from_stored}
        systems.append(System(str(file), items, statistics | added[at], removed[at]))
    evaluation = Evaluation(
        captions[0],
        cleaning=cleaning,
        has_removals=any(removed),
        tagger=signature,
        matching=matching,
        resamples=resamples,
        seed=seed,
        further=further.signature if further else None,
    )
    return evaluation, systems


def _if_needed(
    asked: Sequence[str], corpus: AnyPath | None, images: AnyPath | None, clip_model: str
) -> AnyPath | None:
    """The corpus, if a metric reads it. An option that serves nothing gets a notice."""
    if images is not None and corpus is None:
        raise InputError("--images is the folder of a corpus's photos. Add --corpus CORPUS.")
    if clip_model != DEFAULT_CLIP_MODEL and "clip_score" not in asked:
        notice("--clip-model is not used without --metric clip.")
    if corpus is not None and {*RARE_METRICS, "clip_score"}.isdisjoint(asked):
        notice("--corpus is not used without --metric rare or --metric clip.")
        return None
    return corpus


def _further(
    names: Sequence[str],
    items: Sequence[Generation],
    matching: str,
    cleaning: str,
    clip_model: str,
    finder: Tagger | None = None,
    corpus: AnyPath | None = None,
    images: AnyPath | None = None,
) -> "FurtherMetrics":
    # Slow to import, and the seven metrics need none of it.
    from cutline.data.importing import open_source
    from cutline.metrics.optional import FurtherMetrics

    return FurtherMetrics(
        names,
        references=[item.references for item in items],
        tagger=finder,
        matching=matching,
        cleaning=cleaning,
        corpus=None if corpus is None else open_source(corpus, images),
        ids=[item.id or "" for item in items],
        clip_model=str(clip_model),
    )


def _remove_special_tokens(items: list[Generation]) -> list[str]:
    """In place. Gives the notices that say so."""
    notices = [
        *about_special_tokens((item.generation for item in items), "generations"),
        *about_special_tokens((text for item in items for text in item.references), "references"),
    ]
    for at, item in enumerate(items if notices else ()):
        generation, *references = map(without_special_tokens, (item.generation, *item.references))
        items[at] = replace(item, generation=generation, references=tuple(references))
    return notices


def _mentions(
    captions: list[list[Generation]], tagger: Tagger | None, stored: bool
) -> tuple[str, list[tuple[Mentions, Mentions]]]:
    """The tagger's signature, and each system's mentions in references and in generations."""
    if stored:
        sides = [[item.entities for item in items if item.entities] for items in captions]
        wanted = [[both[0] for both in side] for side in sides]
        if any(other != wanted[0] for other in wanted[1:]):
            raise InputError(
                "The files store different entities for the same references, so they were tagged "
                "differently. Leave out --stored-entities to tag them alike."
            )
        return "stored", [(wanted[0], [both[1] for both in side]) for side in sides]
    if tagger is None:
        return NO_TAGGER, []
    texts = [text for item in chain(*captions) for text in (*item.references, item.generation)]
    tagged = tagger.tag(texts, label="Tagging captions")
    found = {text: result.entities for text, result in zip(texts, tagged, strict=True)}
    truth = [[one for text in item.references for one in found[text]] for item in captions[0]]
    return tagger.signature, [
        (truth, [found[item.generation] for item in items]) for items in captions
    ]


def _check_settings(matching: str, cleaning: str, resamples: int, seed: int) -> None:
    if matching not in MATCHINGS:
        raise InputError(f"--matching is {matching!r}. Use one of {', '.join(MATCHINGS)}.")
    if cleaning not in (AUTO, *CLEANINGS):
        raise InputError(f"--cleaning is {cleaning!r}. Use one of {AUTO}, {', '.join(CLEANINGS)}.")
    if resamples and not MIN_RESAMPLES <= resamples <= MAX_RESAMPLES:
        raise InputError(
            f"--resamples is {resamples}. Give {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, or 0 for no "
            "intervals."
        )
    if seed < 0:
        raise InputError(f"--seed is {seed}. Give 0 or more.")


def _announce(results: list[Scores]) -> None:
    for text in dict.fromkeys(text for scores in results for text in scores.notices):
        notice(text)
