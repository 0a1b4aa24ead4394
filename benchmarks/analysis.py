"""Time and memory of analysing the whole grid at the paper's size, on made-up captions.

    python benchmarks/analysis.py [--photos 23000] [--seeds 3]

Entities are read off the captions' spelling, so the time leaves out a real tagger's.
"""

import argparse
import random
import re
import resource
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from cutline.analysis.analyse import analyse
from cutline.analysis.cells import FLOOR, Cell, Evidence, Provenance
from cutline.formats.generations import Generation, write_generations
from cutline.formats.records import Box, Entity, Sample
from cutline.metrics.taggers import Tagged
from cutline.study.grid import cells_of
from cutline.study.preset import load_preset

# As many labels as spaCy has, with its common ones common.
LABELS = ["PERSON"] * 12 + ["GPE", "ORG", "DATE"] * 5 + ["LOC", "FAC", *"ABCDEFGHIJKL"]
MENTION = re.compile(r"([A-Z]+)\d+")
WORDS, ENTITIES = 15, 3


def tag(texts, label=None):
    return [
        Tagged(tuple(Entity(found[0], found[1], *found.span()) for found in MENTION.finditer(text)))
        for text in texts
    ]


def made_up_evidence(number, rng):
    mentions = [f"{rng.choice(LABELS)}{rng.randrange(9999)}" for _ in range(ENTITIES)]
    caption = " ".join(mentions + [f"w{int(rng.paretovariate(0.4))}" for _ in range(WORDS)])
    sample = Sample(
        id=str(number), article_id=str(number // 2), split="test", caption=caption, paragraphs=()
    )
    context = " ".join(mentions[:2])
    in_context, in_caption = tag([context, caption])
    boxes = (Box(0, 0, 0.5, 1),) * (rng.random() < 0.8)
    return Evidence(sample, context, in_context.entities, in_caption.entities, boxes)


def made_up_generation(sample, rng):
    words = [word for word in sample.caption.split() if rng.random() < 0.7]
    return Generation(sample.id, sample.article_id, (sample.caption,), " ".join(words))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=23_000)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    rng, seeds = random.Random(0), tuple(range(arguments.seeds))
    evidence = [made_up_evidence(number, rng) for number in range(arguments.photos)]
    provenance = Provenance("Made up", True, {}, "demo-full", seeds, None, "spelling", {})
    with tempfile.TemporaryDirectory() as folder:
        generations = {
            cell: {seed: Path(folder, f"{number}-{seed}.jsonl") for seed in seeds}
            for number, cell in enumerate([*cells_of(load_preset("demo-full")), Cell(FLOOR)])
        }
        paths = [path for files in generations.values() for path in files.values()]
        for path in paths:
            write_generations(path, (made_up_generation(item.sample, rng) for item in evidence))
        start = time.process_time()
        corpus, tagger = SimpleNamespace(name="Made up"), SimpleNamespace(tag=tag)
        result = analyse(corpus, evidence, generations, tagger, provenance)
        seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6  # Linux counts kilobytes
    print(f"{len(paths)} files, {len(result.rows):,} rows: {seconds:.0f} s of CPU, {peak:.2f} GB")


if __name__ == "__main__":
    main()
