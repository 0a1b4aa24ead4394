"""The input pipeline alone, at the paper's size: samples a second for each number of workers.

python benchmarks/feeding.py CORPUS [--samples N]

Each sample is read, its context chosen and tokenised to at most 512 tokens, its caption tokenised,
and its photo decoded and cropped to 224 pixels. No network runs, so the encoders are small ones.
The baseline does the same in a plain loop, and both must give the same inputs.
"""

import argparse
import hashlib
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from cutline.analysis.cells import Cell
from cutline.conditions.detector import Annotators
from cutline.conditions.reader import Readers, Subset
from cutline.core.resources import cores
from cutline.data.importing import open_corpus
from cutline.models.encoders.image import centre_crop
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.loader import Batch, Loader
from cutline.models.training.trainer import Trainer
from cutline.study.grid import fit_of
from cutline.study.preset import load_preset

PRESET = 'extends = "cpu"\ncontext.tokens = 512\n'
BATCH = 16


def measure(subset: Subset, workers: int) -> tuple[float, float, str]:
    """Samples a second by clock and by CPU time, and a hash of them. 0 is the plain loop."""
    annotators = Annotators("newsroom")
    with tempfile.TemporaryDirectory() as folder:
        (preset := Path(folder) / "preset.toml").write_text(PRESET)
        fit = fit_of(load_preset(str(preset)), Cell("Tell(full)", "resnet"), 0, annotators)
        trainer = Trainer(Readers(subset, annotators), EncoderPool(Runtime.choose("cpu")))
        trainee = trainer.trainee(fit, Path(folder))
    model, view, inputs = trainee.model, trainee.train, []
    steps = [trainee.plan.batch(step) for step in range(len(view) // BATCH)]
    text, crop = model.contexts.encoders["article"], fit.blueprint.image_encoder
    clock, cpu = time.perf_counter(), time.process_time()
    with Loader(workers or 1) as loader:
        batches: Iterable[Batch] = map(view.batch, steps)
        if workers:
            batches = (batch for [batch] in loader.ahead([(model, view, rows)] for rows in steps))
        for batch in batches:
            for sample in batch:
                pixels = centre_crop(sample.image, crop).tobytes()
                inputs.append(
                    (text.ids(sample.text), model.vocabulary.encode(sample.caption), pixels)
                )
    rates = (
        len(inputs) / spent for spent in (time.perf_counter() - clock, time.process_time() - cpu)
    )
    return *rates, hashlib.sha256(
        repr([(a, b, hash(c)) for a, b, c in inputs]).encode()
    ).hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--samples", type=int, default=1024)
    given = parser.parse_args()
    subset = Subset(open_corpus(given.corpus), given.samples)
    plain, _, expected = measure(subset, 0)
    print(f"A plain loop: {plain:.0f} samples a second")
    for workers in (n for n in (1, 2, 4, 8) if n <= cores()):
        rate, by_cpu, found = measure(subset, workers)
        same = "the same inputs" if found == expected else "OTHER INPUTS"
        print(
            f"{workers} workers: {rate:.0f} ({rate / plain:.2f} times), {by_cpu:.0f} a core, {same}"
        )


if __name__ == "__main__":
    main()
