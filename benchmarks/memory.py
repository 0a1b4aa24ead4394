"""A whole study's peak memory on a corpus and on one ten times its size, with a tiny model.

python benchmarks/memory.py [--records N]

The corpus is generated, and split as NYTimes800k is: 1% for validation and 3% for testing. The
feature cache, which by design grows to its budget, is given one that both corpora fill.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

PRESET = """
extends = "demo"
text_encoder = "./roberta"
tagger = "newsroom"
cache_gb = 0.01
vision.resnet = {name = "./resnet", size = 32}
decoder = {width = 16, heads = 2, feed_forward = 16, kernels = [3]}
training = {epochs = 1, batch_size = 64, validations = 2}

[[grid]]
models = ["Tell(full)"]
vision = ["none", "resnet"]
conditions = ["original", "incongruent", "blind"]
"""


def write_inputs(folder: Path, records: int) -> None:
    import transformers
    from PIL import Image

    import cutline
    from cutline.core import hub
    from cutline.data.newsroom.stories import invent_story

    base = hub.fetch("distilbert/distilroberta-base", weights=False)
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder / "roberta")
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    config = transformers.RobertaConfig.from_pretrained(base, **sizes, num_attention_heads=1)
    transformers.RobertaModel(config).save_pretrained(folder / "roberta")
    resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    transformers.ResNetModel(resnet).save_pretrained(folder / "resnet")
    transformers.ConvNextImageProcessor().save_pretrained(folder / "resnet")
    (folder / "preset.toml").write_text(PRESET)

    draw = random.Random(0)
    (folder / "source").mkdir()
    with (folder / "source" / "samples.jsonl").open("w") as lines:
        for number in range(records):
            story, image = invent_story(draw), f"{number}.jpg"
            Image.frombytes("RGB", (16, 16), draw.randbytes(768)).save(folder / "source" / image)
            split = ("val", "test", "test", "test", "train")[min(number % 100, 4)]
            record = {"id": str(number), "article_id": str(number), "split": split, "image": image}
            record |= {"paragraphs": story.paragraphs, "caption": story.photos[0].caption}
            lines.write(json.dumps(record) + "\n")
    cutline.import_corpus(folder / "source" / "samples.jsonl", folder / "corpus")


def peak_gigabytes(records: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # Apart, because a child's peak starts from its parent's.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_inputs, folder, records).result()
        study = ["study", "corpus", "-o", "run", "--preset", "preset.toml", "--device", "cpu"]
        command = [sys.executable, "-m", "cutline", *study]
        child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"The study of {records:,} records failed.")
        return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000)
    few = parser.parse_args().records
    small, large = peak_gigabytes(few), peak_gigabytes(10 * few)
    print(f"{few:,} records: {small:.2f} GB. {10 * few:,} records: {large:.2f} GB.")
    print(f"The larger takes {large / small - 1:.1%} more.")


if __name__ == "__main__":
    main()
