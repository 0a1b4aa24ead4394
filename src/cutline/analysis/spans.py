"""Texts cut to the gallery's length, with their entities marked."""

from collections.abc import Sequence

from cutline.analysis.exhibits import Span
from cutline.analysis.subsets import are_in_context
from cutline.corpus.sample import Entity
from cutline.runs.cells import Evidence
from cutline.scoring.entities import matches

CAPTION_CHARACTERS = 700
CONTEXT_CHARACTERS = 5000


def caption_spans(
    text: str, entities: Sequence[Entity], item: Evidence, matching: str
) -> tuple[Span, ...]:
    verdicts = matches(entities, item.caption_entities, matching)
    return _spans(text, entities, verdicts, item, CAPTION_CHARACTERS)


def reference_spans(item: Evidence) -> tuple[Span, ...]:
    entities = item.caption_entities
    return _spans(item.sample.caption, entities, [None] * len(entities), item, CAPTION_CHARACTERS)


def context_spans(item: Evidence) -> tuple[Span, ...]:
    """Only the reference's entities are marked: they are what a model had to pick out."""
    in_reference = matches(item.context_entities, item.caption_entities, "text")
    wanted = [one for one, is_in in zip(item.context_entities, in_reference, strict=True) if is_in]
    return _spans(item.context, wanted, [None] * len(wanted), item, CONTEXT_CHARACTERS)


def shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[:characters] + " […]"


def _spans(
    text: str,
    entities: Sequence[Entity],
    verdicts: Sequence[bool | None],
    item: Evidence,
    characters: int,
) -> tuple[Span, ...]:
    marks = zip(entities, verdicts, are_in_context(entities, item), strict=True)
    spans, done = [], 0
    for entity, is_right, is_in_context in sorted(marks, key=lambda mark: mark[0].start):
        # Searching from the offset also places an entity whose offsets are unknown.
        start = text.find(entity.text, max(done, entity.start), characters)
        if start >= 0:
            spans += [
                Span(text[done:start]),
                Span(entity.text, entity.label, is_right, is_in_context),
            ]
            done = start + len(entity.text)
    spans.append(Span(shortened(text, characters)[done:]))
    return tuple(span for span in spans if span.text)
