"""What the test samples are like before any model is asked: Table 1, and what the probes took."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from cutline.analysis.exhibits import Quantity
from cutline.conditions.boxes import area
from cutline.conditions.context import whole_article
from cutline.conditions.masks import words
from cutline.corpus.sample import Entity
from cutline.runs.cells import Evidence
from cutline.scoring.entities import matches
from cutline.scoring.statistic import ratio
from cutline.scoring.uncertainty import Bootstrap

Key = TypeVar("Key")
Fraction = tuple[float, float]
"""One sample's part of a numerator and a denominator."""
NOTHING = (0, 0)


def describe(evidence: Sequence[Evidence]) -> dict[tuple[str, str], Quantity]:
    """By subset and metric. All are percentages, except the mean of `article_words`.

    The values about people are left out where nobody looked for them.
    """
    fractions: dict[tuple[str, str], list[Fraction]] = {}
    if any(item.boxes is not None for item in evidence):
        fractions["all", "images_with_people"] = [
            (bool(item.boxes), item.boxes is not None) for item in evidence
        ]
        fractions["all", "people_area"] = [
            (area(item.boxes) / area([item.visible]), 1) if item.boxes else NOTHING
            for item in evidence
        ]
    fractions["full_article", "entity_match_rate"] = [
        _matched(item, item.article_entities) for item in evidence
    ]
    fractions["limited_context", "entity_match_rate"] = [
        _matched(item, item.context_entities) for item in evidence
    ]
    one_an_article = {item.sample.article_id: item for item in evidence}
    fractions["all", "article_words"] = [
        (len(whole_article(item.sample).text.split()) / 100, 1)  # undoes the percentage
        if one_an_article[item.sample.article_id] is item
        else NOTHING
        for item in evidence
    ]
    fractions["all", "entity_word_share"] = [_entity_words(item) for item in evidence]
    return _pooled(fractions, evidence)


def achieved_rates(evidence: Sequence[Evidence]) -> dict[tuple[str, str], Quantity]:
    """How much each mask and cover took, by condition and metric."""
    measured = dict.fromkeys(
        (condition, metric)
        for item in evidence
        for condition, rates in item.rates.items()
        for metric in rates
    )
    fractions = {
        (condition, metric): [
            item.rates.get(condition, {}).get(metric, NOTHING) for item in evidence
        ]
        for condition, metric in measured
    }
    return _pooled(fractions, evidence)


def _matched(item: Evidence, among: Sequence[Entity]) -> Fraction:
    return sum(matches(item.caption_entities, among, "text")), len(item.caption_entities)


def _entity_words(item: Evidence) -> Fraction:
    total = len(words(item.sample.caption))
    # Two entities can share a word, as in "London-Paris".
    return min(sum(len(words(entity.text)) for entity in item.caption_entities), total), total


def _pooled(
    fractions: Mapping[Key, Sequence[Fraction]], evidence: Sequence[Evidence]
) -> dict[Key, Quantity]:
    bootstrap = Bootstrap([item.sample.article_id for item in evidence])
    pooled = {}
    for key, parts in fractions.items():
        statistic = ratio([above for above, _ in parts], [below for _, below in parts])
        estimate = bootstrap.estimate([statistic])
        pooled[key] = Quantity(estimate.value, estimate.low, estimate.high, statistic.count())
    return pooled
