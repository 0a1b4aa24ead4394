"""Gathering what the analyses need to know of the test split."""

from cutline.conditions.source import Reader
from cutline.scoring.cleaning import normalise
from cutline.study.cells import Evidence
from cutline.support.progress import progress

SAMPLES_AT_ONCE = 64


def gather_evidence(reader: Reader) -> list[Evidence]:
    corpus, entries = reader.subset.corpus, reader.subset.entries["test"]
    evidence = []
    with progress("Annotating the test split", len(entries)) as advance:
        for start in range(0, len(entries), SAMPLES_AT_ONCE):
            ids = [entry.id for entry in entries[start : start + SAMPLES_AT_ONCE]]
            samples = [corpus.sample(id) for id in ids]
            in_contexts = reader.context_entities(ids)
            captions = reader.annotators.tagger.tag([normalise(s.caption) for s in samples])
            for sample, in_context, caption in zip(samples, in_contexts, captions, strict=True):
                context = reader.context(sample.id).text
                evidence.append(
                    Evidence(sample, context, in_context, caption.entities, sample.boxes)
                )
            advance(len(ids))
    return evidence
