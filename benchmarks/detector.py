"""Finding people in a corpus's photos, against the first release's one at a time in fp32.

    python benchmarks/detector.py CORPUS [--photos 16] [--size 320] [--device cuda] [--bf16]

Loading the model and a first pass are left out. On a CPU the time is CPU time.
"""

import argparse
import json
import tempfile
import time
from dataclasses import astuple
from pathlib import Path

import numpy as np
from PIL import Image
from released import RELEASE, timed, versions


def measure(given):
    """As one version, with a folder of photos in place of the corpus."""
    from cutline.conditions.detector import Detector, DetectorSettings

    images = [Image.open(path).convert("RGB") for path in sorted(given.corpus.iterdir())]
    in_bf16 = [lambda: True] if given.bf16 and given.measure != RELEASE else []
    detector = Detector(DetectorSettings(size=given.size), given.device, *in_bf16)
    detector.detect({"first": images[0].copy})
    clock = time.process_time if given.device == "cpu" else time.perf_counter
    started = clock()
    found = detector.detect({str(number): image.copy for number, image in enumerate(images)})
    seconds = clock() - started
    boxes = [[list(astuple(box)) for box in people] for people in found.values()]
    print(json.dumps([seconds, boxes]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--photos", type=int, default=16)
    parser.add_argument("--size", type=int, default=320)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--bf16", action="store_true")
    parser.add_argument("--measure", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.measure:
        return measure(given)
    from cutline.data.importing import open_corpus  # which the release has elsewhere

    corpus, options = open_corpus(given.corpus), ["--size", given.size, "--device", given.device]
    options += ["--bf16"] * given.bf16
    with tempfile.TemporaryDirectory() as photos, versions() as sources:
        for number, entry in enumerate(list(corpus.index("val"))[: given.photos]):
            corpus.image(entry.id).save(Path(photos) / f"{number:06}.png")
        runs = [
            timed(src, __file__, photos, *options, "--measure", n) for n, src in sources.items()
        ]
    (before, expected), (now, found) = (json.loads(run.output.splitlines()[-1]) for run in runs)
    pairs = [(a, b) for a, b in zip(expected, found, strict=True) if len(a) == len(b)]
    gap = max((np.abs(np.subtract(a, b)).max() for a, b in pairs if a), default=0)
    print(f"{RELEASE} {before:.1f} s, now {now:.1f} s: {before / now:.2f} times faster")
    print(
        f"{len(pairs)} of {len(found)} photos have as many people ({sum(map(len, found))} in all)"
    )
    print(f"Their corners differ by at most {gap:.1e} of the photo's side")
    return None


if __name__ == "__main__":
    main()
