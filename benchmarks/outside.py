"""`cutline analyse` of two systems at the paper's size, against `compare` of the same files.

    python benchmarks/outside.py SOURCE.jsonl [--photos 23000] [--keep FOLDER]

The source's real articles and captions are repeated under new ids, with tiny photos and made-up
boxes. Each system drops words from the true caption. A first run fills the caches.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from PIL import Image

COMMAND = """
import sys
from cutline.cli.main import main
try:
    main(sys.argv[1:])
finally:
    print("torch" in sys.modules)
"""


def write_inputs(source: Path, folder: Path, photos: int) -> None:
    rng, real = random.Random(0), list(map(json.loads, source.read_text("utf-8").splitlines()))
    Image.new("RGB", (16, 16)).save(folder / "photo.png")
    files = {name: [] for name in ("source", "a", "b")}
    for number, one in enumerate(islice(cycle(real), photos)):
        ids = {"id": str(number), "article_id": f"{one['article_id']}-{number // len(real)}"}
        boxes = [[0, 0, 0.5, 1]] * (rng.random() < 0.7)
        files["source"].append(one | ids | {"split": "test", "image": "photo.png", "boxes": boxes})
        for name, kept in (("a", 0.6), ("b", 0.7)):
            words = [word for word in one["caption"].split()[:25] if rng.random() < kept]
            files[name].append(ids | {"reference": one["caption"], "generation": " ".join(words)})
    for name, records in files.items():
        (folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, records)))


def timed(folder: Path, *arguments: str) -> tuple[float, float, str]:
    """Seconds by the clock and of CPU, and whether torch was imported."""
    before, start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    command = [sys.executable, "-c", COMMAND, *arguments]
    done = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return time.monotonic() - start, used, done.stdout.split()[-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--photos", type=int, default=23_000)
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        if not (folder / "corpus").exists():
            folder.mkdir(exist_ok=True)
            write_inputs(arguments.source, folder, arguments.photos)
            timed(folder, "import", "source.jsonl", "-o", "corpus")
        analyse = ("analyse", "corpus", "--system", "A=a.jsonl", "--system", "B=b.jsonl", "-o")
        runs = {
            "analyse, first": timed(folder, *analyse, f"{scratch}/first"),
            "analyse, cached": timed(folder, *analyse, f"{scratch}/second"),
            "compare, cached": timed(folder, "compare", "a.jsonl", "b.jsonl"),
        }
    for name, (clock, cpu, torch) in runs.items():
        times = cpu / runs["compare, cached"][1]
        print(f"{name}: {clock:.0f} s, {cpu:.0f} s of CPU ({times:.1f} times), torch: {torch}")


if __name__ == "__main__":
    main()
