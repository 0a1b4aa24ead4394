"""How much a condition really took from a sample."""

from collections.abc import Collection, Sequence

from cutline.conditions.boxes import area, moved_elsewhere, shared_area
from cutline.conditions.masks import entity_words, masked_words, words
from cutline.conditions.registry import Condition
from cutline.corpus.sample import Box, Entity

Rates = dict[str, tuple[float, float]]
"""A numerator and a denominator for each metric, to be pooled over samples."""


def text_rates(
    condition: Condition, text: str, entities: Sequence[Entity], labels: Collection[str] | None
) -> Rates:
    """The share of the context's words that are masked or, under EO, removed."""
    if condition.text == "original":
        return {}
    total = len(words(text))
    if condition.text == "entities_only":
        return {"mask_rate": (max(total - len(entity_words(text, entities)), 0), total)}
    return {"mask_rate": (len(masked_words(condition.text, text, entities, labels, 0)), total)}


def cover_rates(condition: Condition, people: Sequence[Box], visible: Box, seed: int) -> Rates:
    """The share of the visible photo that is lost, among photos with people.

    For a random cover, also the share of the people's area that it still hides.
    """
    if condition.cover is None:
        return {}
    whole, of_people, counts = area([visible]), area(people), float(bool(people))
    if condition.cover == "random_cover":
        moved = moved_elsewhere(people, visible, seed)
        overlap = shared_area(people, moved) / of_people if people else 0
        return {"cover_rate": (area(moved) / whole, counts), "people_overlap": (overlap, counts)}
    lost = {"cover": of_people, "people_only": whole - of_people, "silhouette": whole}
    return {"cover_rate": (counts * lost[condition.cover] / whole, counts)}
