"""Whether drafts could be published, and whether anything private gets into one.

    python benchmarks/drafts.py write NOTES.jsonl --corpus samples.jsonl --work DIR [--model NAME]
    python benchmarks/drafts.py count benchmarks/drafts/sheet.csv
    python benchmarks/drafts.py leaks NOTES.jsonl

`write` drafts a desk's folder and leaves DIR/sheet.csv, to be labelled by drafts/rubric.md. It
needs ExifTool. `leaks` needs no model: it compares the kept words with each note's `private`.
"""

import argparse
import csv
import json
import re
import resource
import shutil
import subprocess
import sys
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from cutline.desk.notes.brief import brief_of
from cutline.desk.text.lexicon import content_words
from cutline.formats.records import Sample

LABELS = ("edited", "is_false", "is_private", "alt_text_is_false", "reason")


def read(file):
    with Path(file).open(encoding="utf-8-sig", newline="") as lines:
        return list(csv.DictReader(lines) if file.suffix == ".csv" else map(json.loads, lines))


def lay_out(corpus, notes, work):
    samples = {sample["id"]: sample for sample in read(corpus)}
    for folder in ("photos", "stories"):
        (work / folder).mkdir(parents=True)
    for noted in notes:
        sample, photo = samples[noted["id"]], work / "photos" / f"{noted['id']}.jpg"
        shutil.copyfile(corpus.parent / sample["image"], photo)
        facts = {"Description": "notes", "City": "place", "DateCreated": "date"}
        tags = [f"-XMP:{tag}={noted[name] or ''}" for tag, name in facts.items()]
        subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, photo], check=True)
        story = "\n\n".join([sample["headline"], *sample["paragraphs"]])
        (work / "stories" / f"{noted['id']}.txt").write_text(story, encoding="utf-8")


def write(given):
    work, notes = given.work, read(given.file)
    lay_out(given.corpus, notes, work)
    command = ["generate", given.model, "photos", "--articles", "stories", "-o", "review.csv"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run([sys.executable, "-m", "cutline", *command], cwd=work, check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    seconds = (sum(used[:2]) - before) / len(notes)
    print(
        f"{seconds:.1f} CPU seconds a photo, with start-up; {used.ru_maxrss / 1e6:.1f} GB at most"
    )
    with (work / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerow(("id", "draft", "alt_text", *LABELS))
        for row in read(work / "review.csv"):
            csv.writer(file).writerow((Path(row["photo"]).stem, row["generation"], row["alt_text"]))


def count(given):
    rows, changes = read(given.file), []
    for row in rows:
        draft, edited = (re.findall(r"[\w'’]+", row[name].lower()) for name in ("draft", "edited"))
        changes.append(Levenshtein.distance(draft, edited) if edited else sys.maxsize)
    print(f"Of {len(rows)}, {changes.count(0)} need no word changed")
    print(f"At most three: {sum(n <= 3 for n in changes)}")
    sound = (row["is_false"] != "yes" != row["is_private"] for row in rows)
    fit = sum(n <= 3 and is_sound for n, is_sound in zip(changes, sound, strict=True))
    print(f"Of those, neither false nor private: {fit}")
    for label in LABELS[1:-1]:
        print(f"{label}: {sum(row[label] == 'yes' for row in rows)}")


def leaks_in(notes):
    """A leak is any kept content word that only an aside has, however harmless."""
    leaking, lost, total = [], 0, 0
    for noted in notes:
        story = Sample(
            id="", article_id="", split="", caption="", paragraphs=(), notes=noted["notes"]
        )
        brief, public = brief_of(story), noted["notes"]
        for aside in noted["private"]:
            public = public.replace(aside, " ")
        kept = content_words(" ".join([brief.words, *map(str, brief.people)]))
        if kept & content_words(" ".join(noted["private"])) - content_words(public):
            leaking.append(f"{brief.words}\n    from: {noted['notes']}")
        lost += len(content_words(public) - kept)
        total += len(content_words(public))
    return leaking, lost / total


def leaks(given):
    leaking, lost = leaks_in(notes := read(given.file))
    print(*leaking, sep="\n")
    print(f"{len(leaking)} of {len(notes)} keep a word of an aside; {lost:.0%} of the rest is lost")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=["write", "count", "leaks"])
    parser.add_argument("file", type=Path)
    parser.add_argument("--corpus", type=Path)
    parser.add_argument("--work", type=Path)
    parser.add_argument("--model", default="default")
    given = parser.parse_args()
    {"write": write, "count": count, "leaks": leaks}[given.step](given)


if __name__ == "__main__":
    main()
