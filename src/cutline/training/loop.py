"""The one training loop. Fits advance in lockstep, so that they share each encoded batch."""

import time
from collections.abc import Sequence
from itertools import zip_longest

from cutline.encoders.cache import FeatureCache
from cutline.support.errors import Interrupted
from cutline.support.interrupts import stop_requests
from cutline.support.progress import progress
from cutline.training.stepping import second_core, step_together
from cutline.training.trainee import Trainee

SECONDS_BETWEEN_RESUME_FILES = 600.0


def train_together(trainees: Sequence[Trainee], cache: FeatureCache, label: str) -> None:
    first = min(trainee.step for trainee in trainees)
    last = max(trainee.plan.steps for trainee in trainees)
    last_saved = time.monotonic()
    with progress(label, last - first) as advance, stop_requests() as stop, second_core() as helper:
        for step in range(first, last):
            # After a resume some fits are ahead, and they wait for the others.
            active = [trainee for trainee in trainees if trainee.step == step < trainee.plan.steps]
            losses = step_together(active, helper)
            cache.end_step()
            _validate([trainee for trainee in active if trainee.is_due_for_validation], cache)
            must_stop = stop.is_set()
            is_time_to_save = (
                must_stop or time.monotonic() - last_saved >= SECONDS_BETWEEN_RESUME_FILES
            )
            for trainee in active:
                if trainee.step == trainee.plan.steps:
                    trainee.finish()
                elif is_time_to_save:
                    trainee.save_for_resuming()
            if must_stop:
                raise Interrupted("Training is saved. Run the same command to carry on.")
            if is_time_to_save:
                last_saved = time.monotonic()
            advance(1, f"loss {sum(losses) / len(losses):.2f}" if losses else "")


def _validate(trainees: Sequence[Trainee], cache: FeatureCache) -> None:
    totals, counts = [0.0] * len(trainees), [0] * len(trainees)
    for batches in zip_longest(*(trainee.validation_batches() for trainee in trainees)):
        for row, (trainee, batch) in enumerate(zip(trainees, batches, strict=True)):
            if batch is not None:
                total, count = trainee.validation_loss(batch)
                totals[row] += total
                counts[row] += count
        cache.end_step()
    for trainee, total, count in zip(trainees, totals, counts, strict=True):
        trainee.record_validation(total / count)
