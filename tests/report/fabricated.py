"""Studies of the generated newsroom whose captions are made up, so that the truth is known."""

import csv
import random
from dataclasses import dataclass, replace
from pathlib import Path

from cutline.analysis.analyse import analyse
from cutline.analysis.cells import FLOOR, Cell, Evidence, Provenance
from cutline.conditions.registry import CONDITIONS, Given
from cutline.conditions.sample import WHOLE_FRAME
from cutline.data.corpus import Corpus
from cutline.data.importing import import_source
from cutline.data.newsroom.writer import write_newsroom
from cutline.formats.generations import Generation, write_generations
from cutline.metrics.taggers import resolve_tagger
from cutline.study.grid import cells_of
from cutline.study.preset import load_preset

TEXT = Cell("Tell(full)")
PHOTO = Cell("Tell(full)", "resnet")
WRONG = Cell("Tell(full)", "resnet", "original", "incongruent")
BASE = Cell(FLOOR)
TAGGER = resolve_tagger("newsroom")
KEY = ("table", "model", "vision", "condition", "subset", "metric")
KEPT = {"incongruent": -0.7, "same_article_swap": -0.7, "em": 0.3} | dict.fromkeys(
    ["blind", "blank", "cover", "silhouette"], 0
)
"""The share of the photo's gain that a condition keeps, where it is not all."""


@dataclass(frozen=True)
class Desk:
    corpus: Corpus
    evidence: list
    folder: Path

    @classmethod
    def open(cls, folder, photos=90):
        source = write_newsroom(folder / "source", train=4, val=2, test=photos)
        import_source(source, folder / "corpus", name="Generated newsroom", is_generated=True)
        corpus = Corpus(folder / "corpus")
        return cls(corpus, [evidence_of(sample) for sample in corpus.samples("test")], folder)

    def with_evidence(self, evidence):
        return replace(self, evidence=evidence)

    def captions(self, accuracy, seed=0):
        """The published caption with that probability, and otherwise another photo's."""
        rng = random.Random(f"{accuracy} {seed}")
        truth = [item.sample.caption for item in self.evidence]
        return [text if rng.random() < accuracy else rng.choice(truth) for text in truth]

    def has_sibling(self, item):
        return sum(o.sample.article_id == item.sample.article_id for o in self.evidence) > 1

    def whole_grid(self, seeds=1, **provenance):
        """Every cell of the preset demo-full, with the photo helping as much as `KEPT` says."""
        cells = {}
        for cell in [*cells_of(load_preset("demo-full")), BASE]:
            accuracy = 0.4 + 0.5 * KEPT.get(cell.condition, 1) * (cell.vision != "none")
            cells[cell] = {
                seed: self.captions(accuracy * (cell != BASE), f"{cell} {seed}")
                for seed in range(1 if cell == BASE else seeds)
            }
        return self.study(cells, seeds=tuple(range(seeds)), **provenance)

    def write(self, name, captions, *, only_siblings=False):
        path = self.folder / "generations" / f"{name}.jsonl"
        lines = [
            Generation(item.sample.id, item.sample.article_id, (item.sample.caption,), caption)
            for item, caption in zip(self.evidence, captions, strict=True)
            if not only_siblings or self.has_sibling(item)
        ]
        write_generations(path, reversed(lines))  # the analysis must not rely on the order
        return path

    def study(self, cells, **provenance):
        """`cells` gives each cell an accuracy, a list of captions, or a dict of either by seed."""
        generations = {}
        for number, (cell, runs) in enumerate(cells.items()):
            generations[cell] = {
                seed: self.write(
                    f"{number}-{seed}",
                    run if isinstance(run, list) else self.captions(run, seed),
                    only_siblings=cell.condition == "same_article_swap",
                )
                for seed, run in (runs if isinstance(runs, dict) else {0: runs}).items()
            }
        return self.analyse(generations, **provenance)

    def analyse(self, generations, **changes):
        provenance = Provenance(
            dataset=self.corpus.name,
            is_generated=True,
            samples={"train": 4, "val": 2, "test": len(self.evidence)},
            preset="demo",
            seeds=(0,),
            limit=None,
            tagger=TAGGER.signature,
            details={"device": "cpu"},
        )
        return analyse(
            self.corpus, self.evidence, generations, TAGGER, replace(provenance, **changes)
        )


def evidence_of(sample):
    context = "\n".join([sample.headline, *sample.paragraphs])
    in_context, in_caption = TAGGER.tag([context, sample.caption])
    given = Given(entities=in_context.entities, people=sample.boxes)
    rates = {"em": CONDITIONS["em"].took(context, given)} | {
        name: CONDITIONS[name].took(WHOLE_FRAME, given) for name in ("cover", "random_cover")
    }
    return Evidence(
        sample,
        context,
        in_context.entities,
        in_caption.entities,
        sample.boxes,
        article_entities=in_context.entities,
        rates=rates,
    )


def keyed(result):
    return {tuple(getattr(row, name) for name in KEY): row for row in result.rows}


def row(result, table, cell, metric, subset="all"):
    return keyed(result)[table, cell.model, cell.vision, cell.condition, subset, metric]


def published_rows(shared):
    with (shared / "published_results.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


FIRST_STUDY = {TEXT: 0.4, PHOTO: 0.9, WRONG: 0.05, BASE: 0.0}
