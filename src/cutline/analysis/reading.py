"""A cell's captions, lined up with the test samples."""

from collections.abc import Sequence
from pathlib import Path

from cutline.runs.cells import Evidence
from cutline.scoring.cleaning import normalise
from cutline.scoring.generations import read_generations
from cutline.support.errors import InputError

REMEDY = "Delete the file, and generate it again from this corpus with the same limit."


def captioned(path: Path, evidence: Sequence[Evidence], *, whole: bool = False) -> list[bool]:
    """Which samples a file has; with `whole`, only those that are neither empty nor cut off."""
    lines = read_generations(path, may_be_empty=True)
    ids = {line.id for line in lines if not (whole and line.problem)}
    return [item.sample.id in ids for item in evidence]


def read_captions(
    path: Path, evidence: Sequence[Evidence], expected: Sequence[bool] | None = None
) -> list[str]:
    """One caption for each sample, whatever the file's order. Any other file is refused.

    Where only some samples are `expected`, the rest get an empty caption.
    """
    generations = read_generations(path, may_be_empty=True)
    by_id = {generation.id: generation for generation in generations}
    rows = [row for row in range(len(evidence)) if expected is None or expected[row]]
    captions = [""] * len(evidence)
    for row in rows:
        sample = evidence[row].sample
        if sample.id not in by_id:
            message = f"no caption for the test photo {sample.id!r}. {REMEDY}"
            raise InputError.at(path, None, message)
        if normalise(sample.caption) not in by_id[sample.id].references:
            message = f"the reference of {sample.id!r} is not its caption in the corpus. {REMEDY}"
            raise InputError.at(path, None, message)
        captions[row] = by_id[sample.id].generation
    if len(generations) > len(rows):
        message = f"{len(generations)} captions for {len(rows)} test photos. {REMEDY}"
        raise InputError.at(path, None, message)
    return captions
