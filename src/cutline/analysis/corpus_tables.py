"""The tables that need no model: what the test set is like, and what the probes took from it."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from cutline.analysis.cells import Cell, Evidence
from cutline.analysis.measures import Measure
from cutline.analysis.result import Line, Quantity, Table
from cutline.conditions.builtin import words
from cutline.conditions.registry import CONDITIONS
from cutline.conditions.sample import WHOLE_FRAME, area
from cutline.conditions.selectors import whole_article
from cutline.core.display import capitalised
from cutline.formats.records import Entity
from cutline.metrics.entities import matches
from cutline.metrics.statistic import ratio
from cutline.metrics.uncertainty import Bootstrap

Key = TypeVar("Key")
Fraction = tuple[float, float]
"""One sample's part of a numerator and a denominator."""
NOTHING = (0, 0)
AchievedRates = Mapping[tuple[str, str], Quantity]
"""By condition and metric."""
RATES_OF = {
    "mask_rate": "words lost, of the contexts' words",
    "cover_rate": "area lost, of the visible area of photos with people",
    "people_overlap": "area still hidden, of the people's own",
}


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


def corpus_table(evidence: Sequence[Evidence]) -> Table:
    facts = describe(evidence)
    note = "Percentages, except for words per article."
    if ("all", "people_area") in facts:
        note += " The people's area is over the photos that have any."
        if any(item.visible != WHOLE_FRAME for item in evidence):
            note += " People are counted within the central crop of each photo."
    return Table(
        "1",
        "The test set",
        note,
        tuple(Measure(metric, subset) for subset, metric in facts),
        (Line(Cell("", "", ""), "", "Test photos", tuple(facts.values())),),
    )


def rates_table(rates: AchievedRates) -> Table:
    metrics = dict.fromkeys(metric for _, metric in rates)
    lines = tuple(
        Line(
            Cell("", "", "", condition),
            "",
            capitalised(CONDITIONS[condition].label),
            tuple(rates.get((condition, metric)) for metric in metrics),
        )
        for condition in dict.fromkeys(condition for condition, _ in rates)
    )
    return Table(
        "rates",
        "What the masks and covers took",
        f"As cutline applies them, in percentages: {'; '.join(RATES_OF[m] for m in metrics)}.",
        tuple(map(Measure, metrics)),
        lines,
    )
