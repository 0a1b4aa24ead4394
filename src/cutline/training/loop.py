"""The one training loop. Fits advance in lockstep, so that they share each encoded batch."""

import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice

import numpy as np

from cutline.encoders.cache import FeatureCache
from cutline.encoders.shelf import Shelf
from cutline.models.loader import Loader, Request
from cutline.support import team
from cutline.support.errors import Interrupted
from cutline.support.interrupts import stop_requests
from cutline.support.progress import notice, progress
from cutline.support.stopping import note_saved
from cutline.training.pacing import Pacing
from cutline.training.stepping import SecondCore, step_together
from cutline.training.tracking import Log
from cutline.training.trainee import Diverged, Trainee


def train_together(
    trainees: Sequence[Trainee], shelf: Shelf, label: str, pacing: Pacing, log: Log
) -> None:
    """A fit that diverges drops out, and is reported once the others have finished."""
    diverged: dict[Trainee, str] = {}
    note = ""
    # After a resume some fits are ahead, and they wait for the others.
    spans = {trainee: range(trainee.step, trainee.plan.steps) for trainee in trainees}
    steps = range(min(s.start for s in spans.values()), max(s.stop for s in spans.values()))

    loading: deque[list[Trainee]] = deque()

    def requests() -> Iterator[list[Request]]:
        for step in steps:
            loading.append([t for t in trainees if step in spans[t] and t not in diverged])
            yield [part for t in loading[-1] for part in t.requests(t.plan.batch(step))]

    shelf.cache.parts_per_step = max(trainee.settings.accumulation for trainee in trainees)
    next_save = time.monotonic() + 60 * pacing.checkpoint_minutes
    with (
        progress(label, len(steps)) as advance,
        stop_requests() as stop,
        closing(SecondCore()) as helper,
        Loader() as loader,
    ):
        for step, batches in zip(steps, map(iter, loader.ahead(requests())), strict=True):
            parts = {t: list(islice(batches, t.settings.accumulation)) for t in loading.popleft()}
            active = [trainee for trainee in parts if trainee not in diverged]
            step_together({trainee: parts[trainee] for trainee in active}, helper)
            if active:
                note_saved()  # as the step will be, before any stop
            shelf.cache.end_step()
            due = [trainee for trainee in active if trainee.is_validated_after(step)]
            wishes = (stop.is_set() or pacing.is_out_of_time, time.monotonic() >= next_save)
            must_stop, is_time_to_save = map(any, zip(*team.gather(wishes), strict=True))
            advance(1, note)
            if not (due or must_stop or is_time_to_save):
                continue
            helper.settle()
            validated = _validation_losses(due, loader, shelf.cache) if due else {}
            losses: dict[str, float] = {}
            for trainee in active:
                try:
                    if trainee in validated:
                        found = trainee.record_validation(validated[trainee])
                        losses |= {f"{trainee.name}/{name}": found[name] for name in found}
                    if trainee.step == trainee.plan.steps:
                        trainee.finish()
                    elif must_stop or is_time_to_save:
                        trainee.save_for_resuming()
                except Diverged as error:
                    diverged[trainee] = str(error)
                    notice(f"{trainee.name} has diverged, and is trained no further.")
            if losses:
                log(losses, step + 1)
                note = f"validation loss {np.nanmean(list(validated.values())):.2f}"
            if must_stop:
                raise Interrupted("Training is saved. Run the same command to carry on.")
            if all(t in diverged or t.step == t.plan.steps for t in trainees) and diverged:
                raise Diverged("\n".join(diverged.values()))
            if is_time_to_save:
                next_save = time.monotonic() + 60 * pacing.checkpoint_minutes


def _validation_losses(
    trainees: Sequence[Trainee], loader: Loader, cache: FeatureCache
) -> dict[Trainee, float]:
    sums = np.zeros((len(trainees), 2))  # each fit's loss, and the tokens it is over
    for batches in loader.in_turn({row: t.validation_requests() for row, t in enumerate(trainees)}):
        for row, samples in batches.items():
            sums[row] += trainees[row].validation_loss(samples)
        cache.end_step()
    totals, counts = np.sum(team.gather(sums), axis=0).T
    return dict(zip(trainees, (totals / counts).tolist(), strict=True))
