"""The six fits that share the original text, trained together and one by one, at full size.

python benchmarks/lockstep.py [--steps N] [--device NAME]

The encoders have the shapes of RoBERTa-large and ResNet-152, with random weights. The cache is
off, as it is in effect at the paper's scale. It takes about 18 GB of memory.
"""

import argparse
import hashlib
import json
import os
import random
import tempfile
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

import timm
import torch
import transformers
from timm.models._hub import save_for_hf

from cutline.conditions.detector import Annotators
from cutline.conditions.reader import Readers, Subset
from cutline.core import hub
from cutline.data.corpus import Corpus
from cutline.data.importing import import_source
from cutline.data.newsroom.writer import write_newsroom
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.loader import Loader
from cutline.models.training.loop import step_together
from cutline.models.training.settings import Fit
from cutline.models.training.trainer import Trainer
from cutline.study.dry_run.timing import timed
from cutline.study.grid import sharing_sets, trials_of
from cutline.study.preset import load_preset

BATCH = 16
LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
PRESET = """
extends = "nytimes"
tagger = "newsroom"
text_encoder = "./roberta"
vision.resnet.name = "./resnet"
training.warmup = 0

[[grid]]
models = ["Tell(full)"]
vision = ["none", "resnet"]
conditions = ["original", "blind", "blank", "rd_resnet", "cover"]
"""


def save_encoders(folder: Path) -> None:
    base = hub.fetch("distilbert/distilroberta-base", weights=False)
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder / "roberta")
    config = transformers.RobertaConfig.from_pretrained(base, **LARGE, intermediate_size=4096)
    transformers.RobertaModel(config).save_pretrained(folder / "roberta")
    (folder / "resnet").mkdir()
    save_for_hf(timm.create_model("resnet152.tv_in1k"), folder / "resnet", safe_serialization=True)


def write_source(folder: Path, count: int) -> Path:
    """The newsroom's pictures, with articles that fill the context and captions of 25 tokens."""
    source = write_newsroom(folder, train=count, val=2, test=2)
    words, draw = (
        ["the", "city", "said", "on", "new", "year", "police", "court", "school", "river"],
        random.Random(0),
    )
    records = [json.loads(line) for line in source.read_text().splitlines()]
    for record in records:
        record["article_id"] = record["id"]
        record["paragraphs"] = [" ".join(draw.choices(words, k=600))]
        record["caption"], record["image_position"] = " ".join(draw.choices(words, k=24)), 0
    source.write_text("".join(json.dumps(record) + "\n" for record in records))
    return source


def train(fits: Sequence[Fit], trainer: Trainer, steps: int) -> tuple[float, list[str]]:
    """The seconds that the steps take, loading included, and a hash of each fit's weights."""
    with tempfile.TemporaryDirectory() as nowhere:
        trainees = [trainer.trainee(fit, Path(nowhere)) for fit in fits]

    def run() -> None:
        requests = ([t.requests(t.plan.batch(n))[0] for t in trainees] for n in range(steps))
        with Loader() as loader:
            for batches in loader.ahead(requests):
                step_together({t: [b] for t, b in zip(trainees, batches, strict=True)}, None)
                trainer.pool.cache.end_step()

    seconds = timed(run, trainer.pool.runtime)
    return seconds, [weights_hash(trainee.model.module) for trainee in trainees]


def weights_hash(model: torch.nn.Module) -> str:
    hashed = hashlib.sha256()
    for weight in model.parameters():
        if not weight.isfinite().all():
            raise ValueError("The weights overflowed, so comparing them would say nothing.")
        hashed.update(weight.detach().cpu().contiguous().numpy())
    return hashed.hexdigest()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2, help="on a GPU, give 50 or more")
    parser.add_argument("--device")
    arguments = parser.parse_args()
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # as the command does
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        folder, steps = Path(scratch), arguments.steps
        save_encoders(folder)
        (folder / "preset.toml").write_text(PRESET)
        import_source(write_source(folder / "source", BATCH * steps), folder / "corpus")
        annotators, pool = Annotators("newsroom"), EncoderPool(Runtime.choose(arguments.device))
        trials = trials_of(load_preset(str(folder / "preset.toml")), [0], annotators)
        [fits] = sharing_sets(trial.fit for trial in trials)
        trainer = Trainer(Readers(Subset(Corpus(folder / "corpus")), annotators), pool)
        print(f"{pool.runtime}, {torch.get_num_threads()} threads, {steps} steps of {BATCH}")

        # Together goes first, and so pays for every first call.
        together, hashes = train(fits, trainer, steps)
        print(f"{len(fits)} fits together: {together:.1f} s", flush=True)
        apart = 0.0
        for fit, expected in zip(fits, hashes, strict=True):
            seconds, [found] = train([fit], trainer, steps)
            apart += seconds
            weights = "the same weights" if found == expected else "OTHER WEIGHTS"
            print(
                f"{fit.name}: {BATCH * steps / seconds:.2f} samples a second, {weights}", flush=True
            )
        print(f"One by one: {apart:.1f} s. Together is {apart / together:.2f} times faster.")


if __name__ == "__main__":
    main()
