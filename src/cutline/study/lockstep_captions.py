"""Captions from trained fits, which read each batch in turn so that it is encoded once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from pathlib import Path

from cutline.conditions.view import View
from cutline.encoders.shelf import Shelf
from cutline.models.building import Model, write_captions
from cutline.scoring.generations import Generation, write_generations
from cutline.support import team
from cutline.support.progress import progress
from cutline.training.loading import Loader
from cutline.training.pacing import Pacing


@dataclass(frozen=True, eq=False)
class Assignment:
    """A trained model, what it is shown, and the file for its captions."""

    model: Model
    view: View
    batch_size: int
    output: Path


def caption_together(assignments: Sequence[Assignment], shelf: Shelf, pacing: Pacing) -> None:
    shares = [team.my_batches(len(a.view), a.batch_size) for a in assignments]
    rounds = [
        {a: indices for a, indices in zip(assignments, batches, strict=True) if indices}
        for batches in zip_longest(*shares)
    ]
    requests = ([(a.model, a.view, indices) for a, indices in r.items()] for r in rounds)
    written: dict[Assignment, list[list[Generation]]] = {a: [] for a in assignments}
    total = sum(len(batch) for share in shares for batch in share)
    with progress("Writing captions", total) as advance, Loader(shelf.runtime) as loader:
        for asked, batches in zip(rounds, loader.ahead(requests), strict=True):
            if pacing.is_out_of_time:
                break
            for assignment, batch in zip(asked, batches, strict=True):
                with shelf.runtime.seeded(0):  # a user's model may sample
                    captions = write_captions(assignment.model, batch)
                written[assignment].append(
                    [
                        Generation(sample.id, sample.article_id, (sample.caption,), caption)
                        for sample, caption in zip(batch, captions, strict=True)
                    ]
                )
                advance(len(batch))
            shelf.cache.end_step()
    for assignment, done in written.items():
        if len(rows := team.in_order(done)) == len(assignment.view):
            team.led(partial(write_generations, assignment.output, rows))
        else:
            pacing.stop_if_out_of_time()
