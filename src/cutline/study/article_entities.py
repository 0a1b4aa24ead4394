"""Which of a caption's entities its article has too, without tagging the whole article.

Paragraphs are tagged alone, so only one that holds an entity's words can hold the entity, and the
first that does settles it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from cutline.annotate.tagger import Tagger
from cutline.conditions.context import whole_article
from cutline.corpus.sample import Entity, Sample
from cutline.scoring.cleaning import normalise

Section = tuple[int, str]
"""Where a headline or paragraph starts in the article, and its text."""


def found_in_articles(
    samples: Sequence[Sample], wanted: Sequence[Sequence[Entity]], tagger: Tagger
) -> list[tuple[Entity, ...]]:
    """For each sample, a mention in its article of each wanted entity that has one."""
    searches: dict[tuple[int, str], Iterator[Section]] = {}
    for row, (sample, entities) in enumerate(zip(samples, wanted, strict=True)):
        sections = {section: _spaced(section[1]) for section in whole_article(sample).sections}
        for name in (normalise(entity.text) for entity in entities):
            words = _spaced(name)
            holding = [section for section, text in sections.items() if words in text]
            searches[row, name] = iter(sorted(holding, key=lambda section: len(section[1])))
    found: list[list[Entity]] = [[] for _ in samples]
    count = 1  # doubles, so that a name which is never tagged takes few rounds
    while tried := {key: some for key in searches if (some := [*islice(searches[key], count)])}:
        texts = list({text: None for some in tried.values() for _, text in some})
        tagged = dict(zip(texts, tagger.tag(texts), strict=True))
        for (row, name), some in tried.items():
            mentions = (
                replace(entity, start=start + entity.start, end=start + entity.end)
                for start, text in some
                for entity in tagged[text].entities
                if normalise(entity.text) == name
            )
            if mention := next(mentions, None):
                found[row].append(mention)
                del searches[row, name]
        count *= 2
    return list(map(tuple, found))


def _spaced(text: str) -> str:
    return " ".join(normalise(text).split())
