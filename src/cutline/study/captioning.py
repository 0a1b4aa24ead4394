"""Captions from what is not trained here: a ready model, or the floor."""

from collections.abc import Iterator
from pathlib import Path

from cutline.captioning.journal import Journal
from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.source import Subset
from cutline.conditions.view import View
from cutline.models.floor import floor_caption
from cutline.models.replies import ERROR, Reply
from cutline.runs.folders import RunFolder
from cutline.scoring.generations import Generation, write_generations
from cutline.support import team
from cutline.support.progress import Advance


def replies_to(
    view: View, journal: Journal, advance: Advance, attempt: int = 0
) -> Iterator[tuple[ConditionedSample, Reply]]:
    for batch in view.batches(journal.batch_size):
        yield from zip(batch, journal.replies(batch, attempt), strict=True)
        advance(len(batch))


def as_generations(replies: Iterator[tuple[ConditionedSample, Reply]]) -> list[Generation]:
    """Errors are left out, so that nothing can score one."""
    return [
        Generation(
            sample.id,
            sample.article_id,
            (sample.caption,) if sample.caption else (),
            reply.text,
            problem=reply.problem,
            log_probs=reply.log_probs,
        )
        for sample, reply in replies
        if reply.problem != ERROR
    ]


def write_floor(subset: Subset, run: RunFolder) -> Path:
    path = run.claim("generations/floor.jsonl", subset.key)
    if not team.led(path.is_file):
        samples = (subset.corpus.sample(entry.id) for entry in subset.entries["test"])
        lines = (Generation(s.id, s.article_id, (s.caption,), floor_caption(s)) for s in samples)
        team.led(lambda: write_generations(path, lines))
    return path
