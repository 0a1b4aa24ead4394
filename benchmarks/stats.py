"""`cutline stats` on six very long articles, against the first release.

    OMP_NUM_THREADS=1 python benchmarks/stats.py CORPUS [--tagger NAME] [--kilobytes 220]

Each article is one of the corpus's, followed by the paragraphs of others. The photos come with
boxes, so that the detector, which `detector.py` measures, is left out.
"""

import argparse
import json
import tempfile
from pathlib import Path

from PIL import Image
from released import RELEASE, timed, versions

import cutline
from cutline.data.importing import open_corpus

ARTICLES = 6


def write_source(corpus, folder, size):
    stories = list({s.article_id: s for s in corpus.samples("train")}.values())
    filler = iter(dict.fromkeys(text for story in stories[ARTICLES:] for text in story.paragraphs))
    Image.new("RGB", (8, 8)).save(folder / "photo.png")
    records = []
    for story in stories[:ARTICLES]:
        paragraphs = list(story.paragraphs)
        while sum(map(len, paragraphs)) < size:
            paragraphs.append(next(filler))
        record = {"image": "photo.png", "caption": story.caption, "paragraphs": paragraphs}
        records.append(record | {"split": "test", "boxes": []})
    (folder / "long.json").write_text(json.dumps(records))
    return folder / "long.json"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--tagger", default="en_core_web_sm")
    parser.add_argument("--kilobytes", type=int, default=220)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, versions() as sources:
        folder = Path(scratch)
        source = write_source(open_corpus(given.corpus), folder, 1000 * given.kilobytes)
        cutline.import_corpus(source, folder / "corpus")
        (preset := folder / "preset.toml").write_text(f'extends="cpu"\ntagger="{given.tagger}"')
        command = "-m", "cutline", "stats", folder / "corpus", "--preset", preset
        runs = {name: timed(source, *command) for name, source in sources.items()}
        counts = timed(sources["now"], *command, "--counts-only")
    for name, run in (runs | {"the counts": counts}).items():
        print(f"{name:<12}{run.cpu:7.1f} s of CPU")
    before, now = (runs[name].output.partition("\nOn ")[2] for name in (RELEASE, "now"))
    assert before and before == now, (before, now)
    print(f"{runs[RELEASE].cpu / runs['now'].cpu:.1f} times faster, to the same figures")


if __name__ == "__main__":
    main()
