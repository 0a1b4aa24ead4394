"""Drafting a batch for review, a few photos at a time, with the model loaded once."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cutline.core.errors import InputError
from cutline.core.progress import notice, progress
from cutline.desk.batches import Batch, FolderBatch, Given, as_notes
from cutline.desk.drafts.drafter import Drafter, Outcome
from cutline.desk.inputs import require_short
from cutline.desk.sheets import Row
from cutline.formats.metadata.fields import Fields
from cutline.formats.records import Sample

UNREADABLE = "photo unreadable"
AT_LEAST, AT_MOST = 16, 64
"""Photos that are decoded and held in memory."""


def to_draft(batch: Batch, given: Given) -> Sample:
    """In a folder, a photo's description is its photographer's notes."""
    sample = given.sample
    if isinstance(batch, FolderBatch):
        fields = Fields(
            sample.caption,
            sample.credit or "",
            notes=sample.notes or "",
            is_approved=given.is_approved,
            original=given.original,
        )
        sample = as_notes(replace(sample, caption="", notes=None, credit=None), fields)
    return require_short(sample)


def drafted(batch: Batch, ids: Sequence[str], drafter: Drafter) -> Iterator[Row]:
    ready = drafter.ready
    size = min(max(ready.batch_size, 4 * ready.concurrency, AT_LEAST), AT_MOST)
    with progress("Drafting", len(ids)) as advance:
        for start in range(0, len(ids), size):
            givens = [batch[id] for id in ids[start : start + size]]
            samples = [to_draft(batch, given) for given in givens]
            outcomes = outcomes_for(drafter, samples, givens)
            for given, sample, (draft, problem) in zip(givens, samples, outcomes, strict=True):
                yield Row(replace(sample, caption=given.sample.caption), given.file, draft, problem)
            advance(len(givens))


def outcomes_for(
    drafter: Drafter, samples: Sequence[Sample], givens: Sequence[Given]
) -> list[Outcome]:
    """A photo that cannot be read is drafted from its facts."""
    pairs = []
    for sample, given in zip(samples, givens, strict=True):
        try:
            pairs.append((sample, given.load()))
        except InputError as error:
            notice(f"{error} It is drafted from its facts alone.")
    outcomes = zip(pairs, drafter(pairs) if pairs else [], strict=True)
    seen = {sample.id: outcome for (sample, _), outcome in outcomes}
    return [seen.get(sample.id) or (drafter.unseen(sample), UNREADABLE) for sample in samples]
