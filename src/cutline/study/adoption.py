"""Captions made elsewhere, as cells of a study."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cutline.conditions.registry import CONDITIONS
from cutline.conditions.source import Subset
from cutline.conditions.view import entries_and_donors
from cutline.corpus.sample import Sample
from cutline.runs.cells import FLOOR, Cell, Generations
from cutline.runs.folders import RunFolder
from cutline.scoring.generations import Generation, write_generations
from cutline.scoring.inputs import read_results
from cutline.scoring.sources import Source, source_of
from cutline.study.grid import file_stem
from cutline.study.joining import Found, joined, require_all
from cutline.study.preset import ReadyCell
from cutline.support import team
from cutline.support.errors import InputError
from cutline.support.files import digest


@dataclass(frozen=True)
class Outside:
    """One seed of one cell, read and matched to the corpus."""

    cell: Cell
    seed: int
    source: Source
    lines: Sequence[Generation]
    matched_by: str
    found: Found

    @classmethod
    def read(
        cls, cell: Cell, seed: int, source: Source, subset: Subset, samples: Sequence[Sample]
    ) -> "Outside":
        lines = read_results(source)
        return cls(cell, seed, source, lines, *joined(source, lines, _under(cell, subset, samples)))

    def captions(self, subset: Subset, samples: Sequence[Sample]) -> list[Generation]:
        lines = require_all(self.source, self.lines, self.found, _under(self.cell, subset, samples))
        if 0 < (without := sum(line.context is None for line in lines)) < len(lines):
            raise InputError(
                f"{self.source}: {without:,} of {len(lines):,} lines have no `context`. Give every "
                "line the text that the model read, or none."
            )
        return [replace(line, log_probs=None) for line in lines]


def _under(cell: Cell, subset: Subset, samples: Sequence[Sample]) -> Sequence[Sample]:
    """Those that the cell's condition applies to."""
    if not (condition := CONDITIONS[cell.condition]).is_partial:
        return samples
    ids = {entry.id for entry in entries_and_donors(subset, "test", condition)[0]}
    return [sample for sample in samples if sample.id in ids]


def samples_of(subset: Subset) -> list[Sample]:
    return [subset.corpus.sample(entry.id) for entry in subset.entries["test"]]


def adopt(
    ready: Sequence[ReadyCell], subset: Subset, run: RunFolder, taken: Collection[str]
) -> Generations:
    """A preset's files. `taken` holds the file stems of the cells that the study makes itself."""
    samples, stems, files = samples_of(subset) if ready else [], set(taken), {}
    for item in ready:
        cell = Cell(item.model, item.vision, item.train_condition, item.condition)
        if (stem := file_stem(cell, item.seed)) in stems or item.model == FLOOR:
            raise InputError(
                f"{item.file}: the study already has {stem}. Give it another model name or seed."
            )
        stems.add(stem)
        outside = Outside.read(cell, item.seed, source_of(item.file, "file"), subset, samples)
        files[stem] = outside, outside.captions(subset, samples)
    return copied(files, run)


def copied(files: dict[str, tuple[Outside, list[Generation]]], run: RunFolder) -> Generations:
    """Write each file's captions into the run, under its stem."""
    paths: dict[Cell, dict[int, Path]] = defaultdict(dict)
    for stem, (outside, lines) in files.items():
        key = digest([(line.id, line.generation, line.context) for line in lines])
        path = paths[outside.cell][outside.seed] = run.claim(f"generations/{stem}.jsonl", key)
        team.led(partial(write_generations, path, lines))
    return paths
