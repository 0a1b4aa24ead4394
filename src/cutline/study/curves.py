"""The losses that a study's fits recorded as they trained."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from cutline.models.description import is_finished, read_description
from cutline.runs.cells import Curves
from cutline.training.fit import Fit


def curves_of(fits: Iterable[Fit], run: Path) -> tuple[Curves, ...]:
    found: dict[str, dict[int, tuple[tuple[float, float, float], ...]]] = defaultdict(dict)
    for fit in fits:
        if is_finished(run / fit.folder):  # checkpoints may be deleted once captions are written
            losses = read_description(run / fit.folder).training["losses"]
            name = ", ".join(dict.fromkeys([fit.model, fit.vision, fit.condition]))
            found[name][fit.seed] = tuple(
                (record["step"], record["train_loss"], record["val_loss"]) for record in losses
            )
    return tuple(Curves(name, tuple(seeds.values())) for name, seeds in found.items())
