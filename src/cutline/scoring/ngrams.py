"""Count the n-grams of many texts at once, as sorted arrays of integers."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.integer]


@dataclass(frozen=True)
class Counts:
    """One row for each distinct n-gram of each text, sorted by n-gram and then by text."""

    gram: Integers
    text: Integers
    count: Integers


def number_words(texts: Sequence[str]) -> tuple[Integers, Integers]:
    """All texts' word ids end to end (words,), and each text's length (texts,)."""
    vocabulary: defaultdict[str, int] = defaultdict(itertools.count().__next__)
    ids: list[int] = []
    ends = []
    for text in texts:
        ids.extend(map(vocabulary.__getitem__, text.split()))
        ends.append(len(ids))
    return np.array(ids, np.int32), np.diff(np.array([0, *ends]))


def count_ngrams(words: Integers, lengths: Integers, orders: int) -> Iterator[Counts]:
    """The counts of each order from 1 to `orders`.

    An n-gram is a word followed by an (n-1)-gram. Those are sorted already, so a stable sort
    by that one word sorts the n-grams, and no key grows with n or can collide.
    """
    # (words + 1, 2): for each position, the word before it in its text (or -1), and that word's
    # text. Side by side, one trip to memory fetches both.
    before = np.full((len(words) + 1, 2), -1, np.int32)
    before[1:, 0] = words
    before[1:, 1] = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    start: Integers = np.arange(1, len(words) + 1, dtype=np.int32)  # an empty gram after each word
    gram: Integers = np.zeros(len(words), np.int32)
    for order in range(orders):
        word, text = before.take(start, axis=0).T
        word, rows = _sort_stably(word)
        start, text = start.take(rows) - 1, text.take(rows)
        new_gram = changes(word) | changes(gram.take(rows))
        gram = np.cumsum(new_gram, dtype=np.int32) - 1
        first = np.flatnonzero(new_gram | changes(text))
        yield Counts(gram.take(first), text.take(first), np.diff(first, append=len(gram)))
        if order == 0:
            before[np.cumsum(lengths) - lengths, 0] = -1  # longer grams stay inside one text


def changes(values: Integers) -> NDArray[np.bool_]:
    """True where a run of equal values starts."""
    starts = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=starts[1:])
    return starts


def _sort_stably(values: Integers) -> tuple[Integers, Integers]:
    """The values that are not negative, in order, and the rows that they came from."""
    # Sorting value and row as one integer is several times faster than argsort.
    keys = values.astype(np.int64)
    keys <<= 32
    keys |= np.arange(len(keys))
    keys.sort()
    keys = keys[np.searchsorted(keys, 0) :]
    return (keys >> 32).astype(np.int32), keys & 0xFFFFFFFF
