"""Gathering what the analyses need to know of the test split."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from cutline.conditions.boxes import WHOLE_FRAME, clipped, visible_part
from cutline.conditions.context import whole_article
from cutline.conditions.registry import CONDITIONS, Given, ProbeSettings
from cutline.conditions.source import Reader, entities_in
from cutline.conditions.view import sample_seed
from cutline.corpus.sample import Entity
from cutline.corpus.store import Entry
from cutline.runs.cells import Evidence
from cutline.scoring.cleaning import normalise
from cutline.support import team
from cutline.support.errors import InputError
from cutline.support.progress import notice, progress

SAMPLES_AT_ONCE = 16


@dataclass(frozen=True)
class Survey:
    """What to find out about each sample."""

    reader: Reader
    probes: ProbeSettings
    conditions: Collection[str]
    crop: float | None
    covers_people: bool
    tags_articles: bool = True
    """Only what is said of written captions needs that."""

    def evidence(self, split: str = "test") -> list[Evidence]:
        entries = self.reader.subset.entries[split]
        share, done = team.my_batches(len(entries), SAMPLES_AT_ONCE), []
        with progress(f"Annotating the {split} split", sum(map(len, share))) as advance:
            for indices in share:
                done.append(list(self.of([entries[index] for index in indices])))
                advance(len(indices))
        evidence = team.in_order(done)
        if any("entities" in CONDITIONS[name].needs for name in self.conditions):
            _check_masked_labels(self.probes.masked_labels or (), evidence)
        return evidence

    def of(self, entries: Sequence[Entry]) -> Iterator[Evidence]:
        reader, subset = self.reader, self.reader.subset
        tagger, ids = reader.annotators.tagger, [entry.id for entry in entries]
        samples = [subset.corpus.sample(id) for id in ids]
        in_articles: list[tuple[Entity, ...]] = [()] * len(samples)
        if self.tags_articles:
            in_articles = entities_in([whole_article(sample) for sample in samples], tagger)
        # References are matched with the tagger's entities, whichever the models were given.
        in_contexts = entities_in([reader.context(id) for id in ids], tagger)
        entities = reader.context_entities(ids)
        captions = tagger.tag([normalise(sample.caption) for sample in samples])
        people = (
            reader.people(entries) if self.covers_people or subset.corpus.supplies_boxes else []
        )
        for row, sample in enumerate(samples):
            context, visible, boxes = reader.context(sample.id).text, WHOLE_FRAME, None
            if people:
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
