"""Captions from trained fits, which read each batch in turn so that it is encoded once."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cutline.conditions.view import View
from cutline.encoders.shelf import Shelf
from cutline.models.building import Model, write_captions
from cutline.models.loader import Loader
from cutline.scoring.generations import Generation, write_generations
from cutline.support import ranks, team
from cutline.support.files import write_json
from cutline.support.progress import Advance, progress
from cutline.training.pacing import Pacing

FORMAT_VERSION = 1
BATCHES_BETWEEN_SAVES = 64

Row = tuple[str, str, str, str]
"""A sample's id, article and true caption, and the caption written."""


@dataclass(frozen=True, eq=False)
class Assignment:
    """A trained model, what it is shown, and the file for its captions, which `key` identifies."""

    model: Model
    view: View
    batch_size: int
    output: Path
    key: str

    @property
    def draft(self) -> Path:
        return self.output.with_name(f".{self.output.stem}.{self.key}.v{FORMAT_VERSION}.draft")

    def saved(self) -> list[Row]:
        return json.loads(self.draft.read_bytes()) if self.draft.is_file() else []

    def save(self, rows: Sequence[Row]) -> None:
        if len(rows) < len(self.view):
            write_json(self.draft, rows)
            return
        lines = (Generation(id, article, (true,), ours) for id, article, true, ours in rows)
        write_generations(self.output, lines)
        self.draft.unlink(missing_ok=True)


def caption_together(assignments: Sequence[Assignment], shelf: Shelf, pacing: Pacing) -> None:
    written = {assignment: team.led(assignment.saved) for assignment in assignments}
    total = sum(len(assignment.view) - len(rows) for assignment, rows in written.items())
    with (
        progress("Writing captions", total // ranks.size()) as advance,
        Loader(shelf.runtime) as loader,
    ):
        while starts := {a: len(rows) for a, rows in written.items() if len(rows) < len(a.view)}:
            pacing.stop_if_out_of_time()
            for assignment, done in _stretch(starts, loader, shelf, advance).items():
                written[assignment] += team.in_order(done)
                team.led(partial(assignment.save, written[assignment]))


def _stretch(
    starts: dict[Assignment, int], loader: Loader, shelf: Shelf, advance: Advance
) -> dict[Assignment, list[list[Row]]]:
    """This process's batches, as far as the next save."""
    queues = {
        a: [
            (a.model, a.view, indices)
            for indices in team.my_batches(len(a.view), a.batch_size, start)[:BATCHES_BETWEEN_SAVES]
        ]
        for a, start in starts.items()
    }
    done: dict[Assignment, list[list[Row]]] = {assignment: [] for assignment in starts}
    for batches in loader.in_turn(queues):
        for assignment, batch in batches.items():
            with shelf.runtime.seeded(0):  # a user's model may sample
                captions = write_captions(assignment.model, batch)
            pairs = zip(batch, captions, strict=True)
            done[assignment].append([(s.id, s.article_id, s.caption, ours) for s, ours in pairs])
            advance(len(batch))
        shelf.cache.end_step()
    return done
