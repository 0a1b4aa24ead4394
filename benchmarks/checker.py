"""`cutline check` on published captions, on planted errors, and against the clock.

    python benchmarks/checker.py samples.jsonl [--splits train val] [--show] [--timed] [--growth]

It needs spaCy's en_core_web_sm, to choose where to plant. `--show` prints each error in a
published caption and each planted one that was missed. The captions in `captions/` are
model-written, for the photos whose ids they give.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from long_stories import CAPTION, SHAPES
from planted_errors import IN_PUBLISHED, Planted, tagger
from wire_captions import generated

from cutline.desk.batches import open_batch
from cutline.desk.checks.checker import problems_in
from cutline.desk.text.people import people_in
from cutline.formats.records import Sample

TIMED = 1000
ROWS = 2000


def errors_in(sample):
    return [one for one in problems_in(sample.caption, sample) if one.severity == "error"]


def is_caught(planted, before=()):
    """By an error that the caption did not have before, and that points at what was planted."""
    caption = planted.sample.caption
    for error in (one for one in errors_in(planted.sample) if one not in before):
        if planted.right is not None:
            if caption.replace(error.text, error.suggestion or "", 1) == planted.right:
                return True
        elif planted.wrong in error.text or error.text in planted.wrong:
            return True
    return False


def share(label, count, total):
    print(f"{label:<44}{count:5} of {total:<5}{count / max(total, 1):7.1%}")


def published(samples, show):
    kinds, caught, tried = Counter(), Counter(), Counter()
    for sample, doc in zip(samples, tagger().pipe(one.caption for one in samples), strict=True):
        problems = problems_in(sample.caption, sample)
        kinds.update({f"{one.severity}: {one.kind}" for one in problems})
        kinds["any error"] += bool(errors := errors_in(sample))
        for error in errors if show else ():
            print(f"ERROR {sample.id} {sample.caption}\n    {error}")
        for plant in IN_PUBLISHED:
            if planted := plant(sample, doc, random.Random(f"{sample.id} {plant.__name__}")):
                tried[plant.__name__] += 1
                caught[plant.__name__] += (is_found := is_caught(planted, errors))
                if show and not is_found:
                    print("MISSED", plant.__name__, repr(planted.wrong), planted.sample.caption)
    for kind, count in sorted(kinds.items()):
        share(f"published, {kind}", count, len(samples))
    for kind, count in sorted(tried.items()):
        share(f"planted, {kind}", caught[kind], count)


def wire_style(samples, seed, show):
    caught, tried = Counter(), Counter()
    for kind, sound, planted in generated(samples, random.Random(seed)):
        tried.update([kind, "errors where none is planted"])
        caught["errors where none is planted"] += bool(errors := errors_in(sound))
        caught[kind] += (is_found := is_caught(planted, errors))
        if show and (errors or not is_found):
            print(f"GENERATED {kind} {planted.sample.caption} {errors}\n    {sound.paragraphs[0]}")
    for kind, count in sorted(tried.items()):
        share(f"generated, {kind}", caught[kind], count)


def written(samples, show):
    """Captions as an editor would write them, sound or with one mistake."""
    by_id, counts, tried = {one.id: one for one in samples}, Counter(), Counter()
    files = sorted(Path(__file__).with_name("captions").glob("*.jsonl"))
    rows = [json.loads(line) for file in files for line in file.read_text("utf-8").splitlines()]
    for row in (row for row in rows if row["id"] in by_id):
        sample = replace(by_id[row["id"]], caption=row["caption"], **row.get("facts", {}))
        problems = problems_in(sample.caption, sample)
        if "planted" in row:
            is_right = is_caught(Planted(sample, row["wrong"]))
            found = {f"caught, {row['planted']}": is_right, "caught in all": is_right}
        else:
            is_right, severities = not problems, [one.severity for one in problems]
            found = {"sound, with an error": "error" in severities}
            found["sound, notes"] = severities.count("note")
        tried.update(found.keys())
        counts.update({kind: int(count) for kind, count in found.items()})
        if show and not is_right:
            print("WRITTEN", row.get("planted", "sound"), sample.caption, *problems, sep="\n    ")
    for kind, count in sorted(tried.items()):
        share(f"written, {kind}", counts[kind], count)


def _with_story(paragraphs):
    return Sample(id="", article_id="", split="test", caption="", paragraphs=paragraphs)


def growth():
    """Checking a caption and listing the story's people. A linear reader's ratio is 4."""
    problems_in(CAPTION, _with_story(("The dictionary is loaded first.",)))
    for shape in SHAPES:
        seconds = []
        # No sentence is in both stories, since the reader remembers them.
        for count, word in ((ROWS, "runners"), (4 * ROWS, "walkers")):
            story = tuple(text.replace("said", f"told {word}") for text in shape(count))
            story = tuple(text.replace(", 2:", f", {word} 2:") for text in story)
            started = time.process_time()
            problems_in(CAPTION, _with_story(story))
            people_in(story)
            seconds.append(time.process_time() - started)
        small, large = seconds
        print(f"{shape.__name__}: {small:.1f} s of CPU; ratio {large / small:.1f} for 4x the rows")


def timed(table):
    rows = table.read_text("utf-8").splitlines()
    rows = [rows[at] for at in sorted(random.Random(0).sample(range(len(rows)), TIMED))]
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "timed.jsonl")).write_text("\n".join(rows), "utf-8")
        command = [sys.executable, "-m", "cutline", "check", source, "--images", table.parent]
        started = time.perf_counter()
        done = subprocess.run([*command, "--json"], capture_output=True, check=False)
        seconds = time.perf_counter() - started
    assert len(json.loads(done.stdout)["photos"]) == TIMED, done.stderr
    stories = len({json.loads(row)["article_id"] for row in rows})
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    print(f"{TIMED:,} captions of {stories} stories: {seconds:.1f} s, and {cpu:.1f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--splits", nargs="*", default=["train", "val"])
    parser.add_argument("--show", action="store_true")
    parser.add_argument("--timed", action="store_true")
    parser.add_argument("--growth", action="store_true")
    given = parser.parse_args()
    if given.splits:
        samples = [
            one.sample for one in open_batch(given.table) if one.sample.split in given.splits
        ]
        published(samples, given.show)
        wire_style(samples, " ".join(given.splits), given.show)
        written(samples, given.show)
    if given.growth:
        growth()
    if given.timed:
        timed(given.table)


if __name__ == "__main__":
    main()
