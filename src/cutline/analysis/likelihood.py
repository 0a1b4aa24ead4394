"""What the photo does to the log-probability of the true caption."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cutline.analysis.exhibits import Quantity
from cutline.explain.effects import log_prob_of
from cutline.runs.cells import Evidence
from cutline.scoring.generations import read_generations
from cutline.scoring.statistic import Floats, ratio
from cutline.scoring.uncertainty import Bootstrap

PARTS = ("all", "entity_words", "other_words")


def read_log_probs(path: Path, evidence: Sequence[Evidence]) -> Floats:
    """(samples, PARTS) in nats, and NaN for a sample that was not scored or whose reply failed."""
    lines = read_generations(path, may_be_empty=True)
    scored = {line.id: line.log_probs for line in lines if not line.problem}
    found = np.full((len(evidence), len(PARTS)), np.nan)
    for row, item in enumerate(evidence):
        if tokens := scored.get(item.sample.id):
            whole = sum(value for _, _, value in tokens)
            named = log_prob_of(tokens, [(one.start, one.end) for one in item.caption_entities])
            found[row] = whole, named, whole - named
    return found


def difference(
    bootstrap: Bootstrap, ours: Sequence[Floats], theirs: Sequence[Floats], part: str = "all"
) -> Quantity:
    """In nats a caption, over the samples that every file scored. Each side has one a shuffle."""
    column = PARTS.index(part)
    paired = np.isfinite([run[:, column] for run in (*ours, *theirs)]).all(axis=0)
    sides = (
        [ratio(np.where(paired, run[:, column], 0) / 100, paired) for run in runs]  # no percentage
        for runs in (ours, theirs)
    )
    test = bootstrap.difference(*sides)
    n = int(paired.sum())
    return Quantity(test.difference, test.low, test.high, n, test.p, test.detectable)
