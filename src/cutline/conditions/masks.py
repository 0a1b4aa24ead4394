"""Taking words out of a context: its entities, as many other words, or all but its entities."""

import random
import re
from collections.abc import Collection, Sequence

from cutline.conditions.registry import TextChange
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


def masked_words(
    change: TextChange,
    text: str,
    entities: Sequence[Entity],
    labels: Collection[str] | None,
    seed: int,
) -> list[Span]:
    """The words that EM masks or, for NEM, as many words outside every entity."""
    chosen = entity_words(text, entities, labels)
    if change == "mask_entities":
        return chosen
    in_entity = {offset for entity in entities for offset in range(entity.start, entity.end)}
    others = [span for span in words(text) if in_entity.isdisjoint(range(*span))]
    return sorted(random.Random(seed).sample(others, min(len(chosen), len(others))))


def change_text(
    change: TextChange,
    text: str,
    entities: Sequence[Entity],
    labels: Collection[str] | None,
    mask: str,
    seed: int,
) -> str:
    if change == "original":
        return text
    if change == "entities_only":
        return ", ".join(entity.text for entity in entities)
    pieces, position = [], 0
    for start, end in masked_words(change, text, entities, labels, seed):
        pieces += [text[position:start], mask]
        position = end
    return "".join(pieces) + text[position:]


def entity_list(
    change: TextChange, entities: Sequence[Entity], labels: Collection[str] | None, mask: str
) -> tuple[str, ...]:
    """Entity guidance: each entity once, in order, and masked wherever the context's are."""
    listed: dict[str, str] = {}
    for entity in entities:
        is_masked = change == "mask_entities" and (labels is None or entity.label in labels)
        if is_masked:
            listed[entity.text] = _WORD.sub(lambda _: mask, entity.text)
        listed.setdefault(entity.text, entity.text)
    return tuple(listed.values())
