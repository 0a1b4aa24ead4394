"""Generations files made elsewhere, as cells of a study."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from cutline.conditions.registry import CONDITIONS
from cutline.conditions.source import Subset
from cutline.conditions.view import entries_and_donors
from cutline.runs.cells import FLOOR, Cell, Generations
from cutline.runs.folders import RunFolder
from cutline.scoring.cleaning import normalise
from cutline.scoring.generations import Generation, read_generations, write_generations
from cutline.study.grid import file_stem
from cutline.study.preset import ReadyCell
from cutline.support import team
from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest
from cutline.support.progress import notice


def adopt(
    ready: Sequence[ReadyCell], subset: Subset, run: RunFolder, taken: Collection[str]
) -> Generations:
    """Copy each file's captions of the study's test photos into the run.

    `taken` holds the file stems of the cells that the study makes itself.
    """
    files: dict[Cell, dict[int, Path]] = defaultdict(dict)
    stems = set(taken)
    for item in ready:
        source = Path(item.file).expanduser()
        cell = Cell(item.model, item.vision, item.train_condition, item.condition)
        stem = file_stem(cell, item.seed)
        if stem in stems or item.model == FLOOR:
            raise InputError.at(
                source, None, f"the study already has {stem}. Give it another model name or seed."
            )
        stems.add(stem)
        captions = _line_up(source, subset, item.condition)
        key = digest(file_digest(source), subset.corpus.fingerprint, subset.limit)
        files[cell][item.seed] = run.claim(f"generations/{stem}.jsonl", key)
        team.led(partial(write_generations, files[cell][item.seed], captions))
    return files


def _line_up(source: Path, subset: Subset, condition: str) -> list[Generation]:
    """By id or, for lines without one, by a reference that no other line has."""
    lines = read_generations(source)
    by_id = {line.id: [line] for line in lines if line.id is not None}
    by_reference = defaultdict(list)
    for line in lines:
        if line.id is None:
            by_reference[line.references[0]].append(line)
    applies_to = CONDITIONS[condition if CONDITIONS[condition].is_partial else "original"]
    captions = []
    for entry in entries_and_donors(subset, "test", applies_to, seed=0)[0]:
        reference = subset.corpus.sample(entry.id).caption
        found = by_id.get(entry.id) or by_reference[normalise(reference)]
        if len(found) != 1 or normalise(reference) not in found[0].references:
            raise InputError.at(
                source,
                None,
                f"no single line captions the test photo {entry.id!r}. Give every test photo one "
                "line, with its `id` and its `reference` as the corpus has them.",
            )
        named = replace(found[0], id=entry.id, article_id=entry.article_id)
        captions.append(replace(named, references=(reference,), log_probs=None))
    if len(lines) > len(captions):
        notice(f"{source}: {len(lines) - len(captions)} lines are not of this study's test photos.")
    return captions
