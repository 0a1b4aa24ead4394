"""Whether drafts could be published: this code's from a desk's folder, against the first release's.

    python benchmarks/drafts.py write CORPUS.jsonl WORK    # WORK/blind.csv, to label by the rubric
    python benchmarks/drafts.py count WORK/blind.csv WORK/key.json
    python benchmarks/drafts.py count benchmarks/drafts/sheet.csv

The first release takes no notes, and is told each photo's place in its story. A folder is not.
"""

import argparse
import csv
import json
import random
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from rapidfuzz.distance import Levenshtein
from released import timed, versions

from cutline.models.lookup import SMALL_MODEL

LABELS = ("edited", "unsourced_name", "reason")


def read(file):
    with Path(file).open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines))


def lay_out(corpus, notes, work):
    samples, table = {sample["id"]: sample for sample in read(corpus)}, []
    for folder in ("photos", "stories"):
        (work / folder).mkdir(parents=True)
    for noted in notes:
        sample, photo = samples[noted["id"]], work / "photos" / f"{noted['id']}.jpg"
        shutil.copyfile(corpus.parent / sample["image"], photo)
        facts = {"Description": "notes", "City": "place", "DateCreated": "date"}
        tags = [f"-XMP:{tag}={noted[name]}" for tag, name in facts.items() if noted[name]]
        subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, photo], check=True)
        story = "\n\n".join([sample["headline"], *sample["paragraphs"]])
        (work / "stories" / f"{noted['id']}.txt").write_text(story, encoding="utf-8")
        kept = {name: sample[name] for name in ("id", "headline", "paragraphs", "image_position")}
        table.append(json.dumps(kept | {"image": f"photos/{photo.name}"}))
    (work / "table.jsonl").write_text("\n".join(table), encoding="utf-8")


def write(corpus, notes, work):
    lay_out(corpus, notes, work)
    drafts, n = [], len(notes)
    sources = {"now": [work / "photos", "--articles", work / "stories"]}
    with versions() as found:
        for system, code in found.items():
            source, sheet = sources.get(system, [work / "table.jsonl"]), work / f"{system}.csv"
            took = timed(code, "-m", "cutline", "generate", SMALL_MODEL, *source, "-o", sheet)
            print(f"{system}: {took.clock / n:.1f} s a photo, CPU {took.cpu / n:.1f}")
            for row in read(sheet):
                drafts.append((Path(row["photo"]).stem, random.random(), system, row["generation"]))
    drafts.sort()
    with (work / "blind.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(id, draft) for id, _, _, draft in drafts]
        csv.writer(file).writerows([("id", "draft", *LABELS), *rows])
    (work / "key.json").write_text(json.dumps([system for *_, system, _ in drafts]))


def count(sheet, key):
    rows, changes, unsourced = read(sheet), defaultdict(list), defaultdict(int)
    systems = json.loads(key.read_bytes()) if key else [row["system"] for row in rows]
    for system, row in zip(systems, rows, strict=True):
        draft, edited = (re.findall(r"[\w'’]+", row[name].lower()) for name in ("draft", "edited"))
        changes[system].append(Levenshtein.distance(draft, edited) if edited else sys.maxsize)
        unsourced[system] += row["unsourced_name"].lower() == "yes"
    for system, counts in changes.items():
        print(
            f"{system}: of {len(counts)}, {counts.count(0)} need no word changed, "
            f"{sum(n <= 3 for n in counts)} at most three; {unsourced[system]} unsourced"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["write", "count"])
    parser.add_argument("file", type=Path)
    parser.add_argument("other", type=Path, nargs="?")
    parser.add_argument("--notes", type=Path, default=Path(__file__).parent / "drafts/notes.jsonl")
    arguments = parser.parse_args()
    if arguments.step == "write":
        write(arguments.file, read(arguments.notes), arguments.other.resolve())
    else:
        count(arguments.file, arguments.other)


if __name__ == "__main__":
    main()
