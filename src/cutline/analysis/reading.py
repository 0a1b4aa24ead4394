"""A cell's captions, lined up with the test samples."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

from cutline.runs.cells import Evidence
from cutline.scoring.cleaning import normalise
from cutline.scoring.generations import Generation, read_generations
from cutline.support.errors import InputError

REMEDY = "Delete the file, and generate it again from this corpus with the same limit."


def captioned(path: Path, evidence: Sequence[Evidence]) -> list[bool]:
    ids = {line.id for line in read_generations(path, may_be_empty=True)}
    return [item.sample.id in ids for item in evidence]


def lined_up(
    path: Path, evidence: Sequence[Evidence], required: Sequence[bool] | None
) -> list[Generation | None]:
    """Each sample's line, whatever the file's order. A file of other samples is refused.

    Unless some are `required`, any may be missing.
    """
    generations = read_generations(path, may_be_empty=True)
    by_id = {generation.id: generation for generation in generations}
    lines = [by_id.get(item.sample.id) for item in evidence]
    required = [line is not None for line in lines] if required is None else required
    for item, line in compress(zip(evidence, lines, strict=True), required):
        if line is None:
            message = f"no caption for the test photo {item.sample.id!r}."
            raise InputError.at(path, None, f"{message} {REMEDY}")
        if normalise(item.sample.caption) not in line.references:
            message = f"the reference of {item.sample.id!r} is not its caption in the corpus."
            raise InputError.at(path, None, f"{message} {REMEDY}")
    if len(generations) > sum(required):
        message = f"{len(generations)} captions for {sum(required)} test photos."
        raise InputError.at(path, None, f"{message} {REMEDY}")
    return lines
