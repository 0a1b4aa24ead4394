"""Giving each sample somebody else's photo."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from cutline.support.errors import InputError
from cutline.support.files import derive_seed

EXCHANGES_TO_TRY = 200
if TYPE_CHECKING:  # the store brings Arrow, which drafting a caption does not need
    from cutline.corpus.store import Entry

Entries: TypeAlias = Sequence["Entry"]


def wrong_photos(entries: Sequence[Entry], seed: int) -> list[int]:
    """For each entry, the index of a photo from another article that is no copy of its own.

    The result is a permutation unless one article or picture dominates the split so much that
    some photos have to serve twice.
    """
    random = np.random.default_rng(seed)
    donors: list[int] = random.permutation(len(entries)).tolist()
    pictures_used = {(entry.article_id, entry.image_hash) for entry in entries}

    def is_wrong(index: int, donor: int) -> bool:
        return (entries[index].article_id, entries[donor].image_hash) not in pictures_used

    for index in range(len(entries)):
        if is_wrong(index, donors[index]):
            continue
        for other in random.integers(len(entries), size=EXCHANGES_TO_TRY).tolist():
            if is_wrong(index, donors[other]) and is_wrong(other, donors[index]):
                donors[index], donors[other] = donors[other], donors[index]
                break
        else:
            candidates = [donor for donor in range(len(entries)) if is_wrong(index, donor)]
            if not candidates:
                raise InputError(
                    f"Photo {entries[index].id} cannot be swapped: its split has no different "
                    "photo from another article. Add articles to that split, or raise --limit."
                )
            donors[index] = int(random.choice(candidates))
    return donors


def sibling_photos(
    entries: Sequence[Entry], among: Iterable[Entry], seed: int
) -> list[tuple[Entry, Entry]]:
    """Each entry whose article has a different photo in `among`, with one such photo."""
    by_article: dict[str, list[Entry]] = {entry.article_id: [] for entry in entries}
    for other in among:
        by_article.get(other.article_id, []).append(other)
    pairs = []
    for entry in entries:
        others = [o for o in by_article[entry.article_id] if o.image_hash != entry.image_hash]
        if others:
            pairs.append((entry, others[derive_seed(seed, entry.id) % len(others)]))
    return pairs
