"""A cell's captions, lined up with the test samples."""

from collections.abc import Sequence
from pathlib import Path

from cutline.scoring.cleaning import normalise
from cutline.scoring.generations import read_generations
from cutline.study.cells import Evidence
from cutline.support.errors import InputError

REMEDY = "Delete the file, and generate it again from this corpus with the same limit."


def read_captions(path: Path, evidence: Sequence[Evidence]) -> list[str]:
    """One caption for each sample, whatever the file's order. Any other file is refused."""
    generations = read_generations(path)
    by_id = {generation.id: generation for generation in generations}
    captions = []
    for item in evidence:
        id = item.sample.id
        if id not in by_id:
            raise InputError.at(path, None, f"no caption for the test photo {id!r}. {REMEDY}")
        if normalise(item.sample.caption) not in by_id[id].references:
            message = f"the reference of {id!r} is not its caption in the corpus. {REMEDY}"
            raise InputError.at(path, None, message)
        captions.append(by_id[id].generation)
    if len(generations) > len(captions):
        message = f"{len(generations)} captions for {len(captions)} test photos. {REMEDY}"
        raise InputError.at(path, None, message)
    return captions
