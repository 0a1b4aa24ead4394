"""METEOR 1.5 for English, pooled from the counts that its own program gives for each sample."""

import numpy as np
from numpy.typing import ArrayLike

from cutline.scoring.statistic import Floats, Statistic

COUNTS = 23
"""A sample's words (2), function words (2), matches (16), chunks (1) and matched words (2)."""

# Denkowski and Lavie (2014), for English.
ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
STAGE_WEIGHTS = (1.0, 0.6, 0.8, 0.6)  # exact, stem, synonym, paraphrase


def meteor_statistic(counts: ArrayLike) -> Statistic:
    """`counts` is (samples, COUNTS). Each pair is the generation's count, then the reference's."""
    rows = np.asarray(counts, np.float64).reshape(-1, COUNTS)
    words, function_words, chunks, matched = rows[:, :2], rows[:, 2:4], rows[:, 20], rows[:, 21:]
    matches = rows[:, 4:20].reshape(-1, 4, 2, 2)  # (samples, stage, content or function, side)
    weighted = np.einsum("nskt,s,k->nt", matches, STAGE_WEIGHTS, (DELTA, 1 - DELTA))
    lengths = DELTA * (words - function_words) + (1 - DELTA) * function_words
    # A caption that matches whole and in order is not fragmented, and adds no chunk to the set's.
    is_whole = (matched == words).all(axis=1) & (chunks == 1)
    columns = [weighted, lengths, chunks * ~is_whole, matched.mean(axis=1), np.ones(len(rows))]
    return Statistic(np.column_stack(columns), _meteor, (0.0, 100.0))


def _meteor(sums: Floats) -> Floats:
    right, found, given, wanted, chunks, matched, samples = np.moveaxis(sums, -1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        mean = 1 / ((1 - ALPHA) * given / right + ALPHA * wanted / found)
        score = 100 * mean * (1 - GAMMA * (chunks / matched) ** BETA)
    return np.where(samples > 0, np.where(matched > 0, score, 0.0), np.nan)
