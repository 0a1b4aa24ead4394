"""Taking words out of a context: its entities, or as many other words."""

import random
import re
from collections.abc import Collection, Sequence
from itertools import product

from cutline.conditions.registry import Given
from cutline.corpus.sample import Entity

Span = tuple[int, int]
_WORD = re.compile(r"\w(?:\S*\w)?")  # the punctuation around a word is not part of it


def words(text: str) -> list[Span]:
    return [match.span() for match in _WORD.finditer(text)]


def entity_words(
    text: str, entities: Sequence[Entity], labels: Collection[str] | None = None
) -> list[Span]:
    return [
        match.span()
        for entity in entities
        if labels is None or entity.label in labels
        for match in _WORD.finditer(text, entity.start, entity.end)
    ]


def named_words(text: str, given: Given) -> list[Span]:
    return entity_words(text, given.entities, given.probes.masked_labels)


def other_words(text: str, given: Given) -> list[Span]:
    """As many as `named_words`, from outside every entity."""
    in_entity = {at for entity in given.entities for at in range(entity.start, entity.end)}
    others = [span for span in words(text) if in_entity.isdisjoint(range(*span))]
    count = min(len(named_words(text, given)), len(others))
    return sorted(random.Random(given.seed).sample(others, count))


def masked(text: str, spans: Sequence[Span], mask: str) -> str:
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], mask]
        position = end
    return "".join(pieces) + text[position:]


def entity_list(entities: Sequence[Entity], *hiding: Given) -> tuple[str, ...]:
    """Entity guidance: each entity once, in order, and masked wherever the context's are."""
    listed = {entity.text: entity.text for entity in entities}
    for given, entity in product(hiding, entities):
        if entity.label in (given.probes.masked_labels or [entity.label]):
            listed[entity.text] = masked(entity.text, words(entity.text), given.mask)
    return tuple(listed.values())
