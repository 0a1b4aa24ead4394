"""Gathering what the analyses need to know of the test split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from itertools import islice, starmap
from typing import Any

from cutline.analysis.cells import Evidence
from cutline.conditions.reader import Reader
from cutline.conditions.registry import CONDITIONS, Given, ProbeSettings
from cutline.conditions.sample import WHOLE_FRAME, clipped, visible_part
from cutline.conditions.selectors import entities_in, whole_article
from cutline.conditions.view import sample_seed
from cutline.core import distributed
from cutline.core.errors import InputError
from cutline.core.files import digest
from cutline.core.progress import notice, progress
from cutline.data.annotation_cache import AnnotationCache
from cutline.data.corpus import Entry
from cutline.formats.cleaning import normalise
from cutline.formats.records import Box, Entity, Sample
from cutline.metrics.taggers import Tagger
from cutline.models.training.job import Pacing

RECIPE_VERSION = 1
"""Raised by any change to what is found, so that cached evidence is made again."""
SAMPLES_AT_ONCE = 16
BATCHES_BETWEEN_SAVES = 4
WORDS_AT_ONCE = 32_000
"""Long articles are taken fewer at a time, so that progress shows."""

Section = tuple[int, str]
"""Where a headline or paragraph starts in the article, and its text."""


def found_in_articles(
    samples: Sequence[Sample], wanted: Sequence[Sequence[Entity]], tagger: Tagger
) -> list[tuple[Entity, ...]]:
    """For each sample, a mention in its article of each wanted entity that has one.

    The whole article is not tagged. Paragraphs are tagged alone, so only one that holds an
    entity's words can hold the entity, and the first that does settles it.
    """
    searches: dict[tuple[int, str], Iterator[Section]] = {}
    for row, (sample, entities) in enumerate(zip(samples, wanted, strict=True)):
        sections = {section: _spaced(section[1]) for section in whole_article(sample).sections}
        for name in (normalise(entity.text) for entity in entities):
            words = _spaced(name)
            holding = [section for section, text in sections.items() if words in text]
            searches[row, name] = iter(sorted(holding, key=lambda section: len(section[1])))
    found: list[list[Entity]] = [[] for _ in samples]
    count = 1  # doubles, so that a name which is never tagged takes few rounds
    while tried := {key: some for key in searches if (some := [*islice(searches[key], count)])}:
        texts = list({text: None for some in tried.values() for _, text in some})
        tagged = dict(zip(texts, tagger.tag(texts), strict=True))
        for (row, name), some in tried.items():
            mentions = (
                replace(entity, start=start + entity.start, end=start + entity.end)
                for start, text in some
                for entity in tagged[text].entities
                if normalise(entity.text) == name
            )
            if mention := next(mentions, None):
                found[row].append(mention)
                del searches[row, name]
        count *= 2
    return list(map(tuple, found))


def _spaced(text: str) -> str:
    return " ".join(normalise(text).split())


@dataclass(frozen=True)
class EvidenceCollector:
    """What to find out about each sample."""

    reader: Reader
    probes: ProbeSettings
    conditions: Collection[str]
    crop: float | None
    covers_people: bool
    tags_articles: bool = True
    """Only what is said of written captions needs that."""
    key: str | None = None
    """Of everything that the answers depend on. With it, they are cached for later runs."""
    samples: Sequence[Sample] = ()
    """Those of the split, where they have been read already."""

    def evidence(self, split: str = "test", pacing: Pacing | None = None) -> list[Evidence]:
        entries = self.reader.subset.entries[split]
        words = sum(entry.article_length for entry in entries)
        size = max(1, min(SAMPLES_AT_ONCE, WORDS_AT_ONCE * len(entries) // (words or 1)))
        label = f"Annotating the {split} split"
        if self.key:
            return self._cached(entries, size, label)
        share, done = distributed.my_batches(len(entries), size), []
        total = sum(map(len, share))
        with (pacing or Pacing()).interruptible(), progress(label, total) as advance:
            for indices in share:
                done.append(list(self.of([entries[index] for index in indices])))
                advance(len(indices))
        evidence = distributed.in_order(done)
        if any("entities" in CONDITIONS[name].needs for name in self.conditions):
            _check_masked_labels(self.probes.masked_labels or (), evidence)
        return evidence

    def _cached(self, entries: Sequence[Entry], size: int, label: str) -> list[Evidence]:
        by_id, corpus = {entry.id: entry for entry in entries}, self.reader.subset.corpus
        stored = AnnotationCache("evidence", digest(RECIPE_VERSION, self.key)).get(
            list(by_id),
            lambda ids: list(map(_as_json, self.of([by_id[id] for id in ids]))),
            batch_size=size * BATCHES_BETWEEN_SAVES,
            label=label,
        )
        samples = self.samples or map(corpus.sample, by_id)
        return list(starmap(_from_json, zip(samples, stored, strict=True)))

    def of(self, entries: Sequence[Entry]) -> Iterator[Evidence]:
        reader, subset = self.reader, self.reader.subset
        tagger, ids = reader.annotators.tagger, [entry.id for entry in entries]
        samples = [subset.corpus.sample(id) for id in ids]
        # References are matched with the tagger's entities, whichever the models were given.
        in_contexts = entities_in([reader.context(id) for id in ids], tagger)
        entities = reader.context_entities(ids)
        captions = tagger.tag([normalise(sample.caption) for sample in samples])
        sought = [one.entities if self.tags_articles else () for one in captions]
        in_articles = found_in_articles(samples, sought, tagger)
        people = (
            reader.people(entries) if self.covers_people or subset.corpus.supplies_boxes else []
        )
        for row, sample in enumerate(samples):
            context, visible, boxes = reader.context(sample.id).text, WHOLE_FRAME, None
            if people:
                if self.crop is not None:
                    visible = visible_part(subset.photo(sample).load(), self.crop)
                boxes = clipped(people[row], visible)
            seed = sample_seed(sample.id)
            given = Given(probes=self.probes, seed=seed, entities=entities[row], people=boxes or ())
            rates = {
                one.name: one.took(context if one.changes == "text" else visible, given)
                for one in map(CONDITIONS.__getitem__, self.conditions)
                if one.took
            }
            found = in_contexts[row], captions[row].entities
            yield Evidence(sample, context, *found, boxes, visible, in_articles[row], rates)


def _as_json(item: Evidence) -> list[Any]:
    mentions = (item.context_entities, item.caption_entities, item.article_entities)
    boxes = None if item.boxes is None else list(map(astuple, item.boxes))
    spans = [[(one.text, one.label, one.start, one.end) for one in some] for some in mentions]
    return [item.context, spans, boxes, astuple(item.visible), item.rates]


def _from_json(sample: Sample, stored: list[Any]) -> Evidence:
    context, spans, boxes, visible, rates = stored
    in_context, in_caption, in_article = (tuple(starmap(Entity, some)) for some in spans)
    people = None if boxes is None else tuple(starmap(Box, boxes))
    found = in_context, in_caption, people, Box(*visible), in_article
    return Evidence(sample, context, *found, rates)


def _check_masked_labels(wanted: Sequence[str], evidence: Sequence[Evidence]) -> None:
    found = {entity.label for item in evidence for entity in item.context_entities}
    if absent := [label for label in wanted if label not in found]:
        problem = (
            f"probes.masked_labels: no test context has an entity labelled {' or '.join(absent)}. "
            f"The tagger found: {', '.join(sorted(found)) or 'none'}."
        )
        if len(absent) == len(wanted):
            raise InputError(f"{problem} Name some of those, or remove the setting.")
        notice(problem)
