"""How `cutline import` grows on generated sources, and what NYTimes800k would cost.

    python benchmarks/importing.py [--records 10000] [--realistic CORPUS]

Needs Linux or macOS. Exits with 1 if a target is missed. Growth is measured on short articles and
16-pixel photos, where the bookkeeping that might grow is most of the work. The projection needs
real photos and prose, and takes them from any corpus.
"""

import argparse
import gzip
import json
import os
import platform
import random
import subprocess
import sys
import tempfile
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

from PIL import Image, ImageOps

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
import dumps

GROWTH = 10
NYTIMES_PHOTOS = 793_000
NYTIMES_WORDS = 974
REALISTIC_PHOTOS = 600
PHOTOS_AN_ARTICLE = 2
SPLITS = ["train"] * 8 + ["val", "test"]
WORDS = ["the", "library", "opened", "in", "Port Elin", "and", "ferry", "a", "new", "said"]
TAGS = ["NOUN", "VERB", "ADP", "DET", "PROPN", "ADJ", "PRON", "AUX", "ADV", "CCONJ", "NUM", "PART"]


@dataclass
class Cost:
    wall: float
    cpu: float
    gigabytes: float
    disk: int


def write_dump(folder, articles):
    """`articles` are lists of paragraphs, each with its captions."""

    def section(text, name="text", **fields):
        tags = dumps.parts_of_speech(text, lambda word: TAGS[zlib.crc32(word.encode()) % len(TAGS)])
        return {
            name: text,
            "named_entities": dumps.entities(text),
            "parts_of_speech": tags,
        } | fields

    def documents():
        for number, (paragraphs, captions) in enumerate(articles):
            figures = [
                section(text, type="caption", hash=image_id(number, index))
                for index, text in enumerate(captions)
            ]
            yield {
                "_id": f"{number:024x}",
                "split": SPLITS[number % len(SPLITS)],
                "headline": section("A library opens", "main"),
                "image_positions": list(range(len(figures))),
                "parsed_section": figures
                + [section(text, type="paragraph") for text in paragraphs],
            }

    with gzip.open(folder / "nytimes.gz", "wb", compresslevel=1) as file:
        file.writelines(dumps.archive("nytimes", ["articles"], [("articles", documents())]))


def image_id(article, index):
    return f"{article:024x}_{index}"


def image_files(folder, count):
    (folder / "images_processed").mkdir(parents=True)
    for number in range(count):
        yield folder / "images_processed" / f"{image_id(*divmod(number, PHOTOS_AN_ARTICLE))}.jpg"


def write_small(folder, records):
    """A dump and GoodNews JSON of the same records. Every photo differs."""
    chance = random.Random(0)

    def texts(count, words):
        return [" ".join(chance.choices(WORDS, k=words)) + "." for _ in range(count)]

    for file in image_files(folder, records):
        Image.frombytes("RGB", (16, 16), chance.randbytes(768)).save(file)
    count = records // PHOTOS_AN_ARTICLE
    articles = [(texts(2, 12), texts(PHOTOS_AN_ARTICLE, 6)) for _ in range(count)]
    write_dump(folder, articles)
    listed = {
        f"{number:024x}": {"article": "\n\n".join(paragraphs), "images": dict(enumerate(captions))}
        for number, (paragraphs, captions) in enumerate(articles)
    }
    splits = {
        image_id(number, index): SPLITS[number % len(SPLITS)]
        for number in range(count)
        for index in range(PHOTOS_AN_ARTICLE)
    }
    (folder / "captioning_dataset.json").write_text(json.dumps(listed))
    (folder / "img_splits.json").write_text(json.dumps(splits))


def write_realistic(folder, source, records):
    """The corpus's photos cropped as Tell's are, and its prose cut to NYTimes800k's mean length."""
    from cutline.data.importing import open_corpus

    corpus = open_corpus(source)
    entries = list({entry.image_hash: entry for entry in corpus.index("train")}.values())
    if len(entries) < records:
        sys.exit(f"{source} must have {records} different training photos")
    entries = random.Random(0).sample(entries, records)
    for entry, file in zip(entries, image_files(folder, records), strict=True):
        ImageOps.fit(corpus.image(entry.id), (224, 224), bleed=1 / 16).save(file)
    samples = [corpus.sample(entry.id) for entry in entries]
    prose = dict.fromkeys(paragraph for sample in samples for paragraph in sample.paragraphs)
    words = cycle(word for paragraph in prose for word in paragraph.split())

    def article(first):
        text = list(islice(words, NYTIMES_WORDS))
        paragraphs = [" ".join(text[start : start + 45]) for start in range(0, len(text), 45)]
        return paragraphs, [sample.caption for sample in samples[first : first + PHOTOS_AN_ARTICLE]]

    write_dump(folder, map(article, range(0, records, PHOTOS_AN_ARTICLE)))


def apart(write, *arguments):
    """In another process, since a child's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(write, *arguments).result()


def measure(source, records):
    corpus = source.with_suffix(".corpus")
    started = time.perf_counter()
    command = [sys.executable, "-m", "cutline", "import", str(source), "-o", str(corpus)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - started
    if (
        status
        or sum(json.loads((corpus / "manifest.json").read_text())["samples"].values()) != records
    ):
        sys.exit(f"cutline import did not keep all of {source}")
    gigabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    disk = sum(file.stat().st_size for file in corpus.rglob("*.parquet"))
    return Cost(wall, usage.ru_utime + usage.ru_stime, gigabytes, disk)


def growth(scratch, few):
    """Whether the targets are met. CPU time decides, since other jobs distort the wall clock."""
    sizes, is_met = (few, GROWTH * few), True
    for records in sizes:
        apart(write_small, scratch / str(records), records)
    for label, name in [("Dump", "nytimes.gz"), ("GoodNews JSON", "captioning_dataset.json")]:
        small, large = costs = [
            measure(scratch / str(records) / name, records) for records in sizes
        ]
        for records, cost in zip(sizes, costs, strict=True):
            print(
                f"{label}, {records:,} records: {cost.cpu:.1f} CPU s, {cost.wall:.1f} s on the "
                f"clock, {cost.gigabytes:.2f} GB"
            )
        is_met &= (passes := large.cpu / small.cpu <= 12 and large.gigabytes < 1.5)
        a_record = (large.gigabytes - small.gigabytes) / (sizes[1] - few)
        print(
            f"  {large.cpu / small.cpu:.1f}-fold in CPU time, {large.wall / small.wall:.1f}-fold "
            f"on the clock (targets: at most 12-fold, under 1.5 GB){'' if passes else ' MISSED'}\n"
            f"  Projection to {NYTIMES_PHOTOS:,} photos: "
            f"{small.gigabytes + a_record * (NYTIMES_PHOTOS - few):.1f} GB of memory"
        )
    return is_met


def projection(scratch, source):
    """From the difference between two sizes, which leaves start-up out."""
    costs = []
    for records in (PHOTOS_AN_ARTICLE, REALISTIC_PHOTOS):
        apart(write_realistic, scratch / f"realistic-{records}", source, records)
        costs.append(measure(scratch / f"realistic-{records}" / "nytimes.gz", records))
    few, many = costs
    photos = REALISTIC_PHOTOS - PHOTOS_AN_ARTICLE
    cpu, wall, disk = (many.cpu - few.cpu), (many.wall - few.wall), (many.disk - few.disk)
    scale = NYTIMES_PHOTOS / photos
    print(
        f"A realistic photo: {1000 * cpu / photos:.1f} CPU ms, {1000 * wall / photos:.1f} ms on "
        f"the clock, {disk / photos / 1000:.1f} kB\n"
        f"  Projection to {NYTIMES_PHOTOS:,} photos: {cpu * scale / 60:.0f} CPU minutes, "
        f"{wall * scale / 60:.0f} on the clock, {disk * scale / 1e9:.1f} GB of disk"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--records", type=int, default=10_000, help="the smaller of the two sizes")
    parser.add_argument("--realistic", type=Path, metavar="CORPUS", help="real photos and prose")
    options = parser.parse_args()
    load = os.getloadavg()[0]
    print(f"Generated sources; {platform.platform()}, {os.cpu_count()} cores, load {load:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        is_met = growth(Path(scratch), options.records)
        if options.realistic:
            projection(Path(scratch), options.realistic)
    sys.exit(not is_met)


if __name__ == "__main__":
    main()
