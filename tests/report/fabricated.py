"""Studies of the generated newsroom whose captions are made up, so that the truth is known."""

import random
from dataclasses import dataclass, replace
from pathlib import Path

from cutline.annotate.taggers import resolve_tagger
from cutline.corpus.importing import import_source
from cutline.corpus.newsroom.writer import write_newsroom
from cutline.corpus.store import Corpus
from cutline.scoring.generations import Generation, write_generations
from cutline.study.analysis.analyse import analyse
from cutline.study.cells import FLOOR, Cell, Evidence, Provenance

TEXT = Cell("Tell(full)")
PHOTO = Cell("Tell(full)", "resnet")
WRONG = Cell("Tell(full)", "resnet", "original", "incongruent")
BASE = Cell(FLOOR)
TAGGER = resolve_tagger("newsroom")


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

    def write(self, name, captions):
        path = self.folder / "generations" / f"{name}.jsonl"
        lines = [
            Generation(item.sample.id, item.sample.article_id, (item.sample.caption,), caption)
            for item, caption in zip(self.evidence, captions, strict=True)
        ]
        write_generations(path, reversed(lines))  # the analysis must not rely on the order
        return path

    def study(self, cells, **provenance):
        """`cells` gives each cell an accuracy, a list of captions, or a dict of either by seed."""
        generations = {}
        for number, (cell, runs) in enumerate(cells.items()):
            generations[cell] = {
                seed: self.write(
                    f"{number}-{seed}", run if isinstance(run, list) else self.captions(run, seed)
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
    return Evidence(sample, context, in_context.entities, in_caption.entities, sample.boxes)


FIRST_STUDY = {TEXT: 0.4, PHOTO: 0.9, WRONG: 0.05, BASE: 0.0}
