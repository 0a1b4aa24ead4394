"""A seeded sample of test photos, with every cell's caption and its entities marked."""

from collections.abc import Sequence

from cutline.annotate.tagger import Tagger
from cutline.corpus.sample import Entity
from cutline.scoring.entities import matches
from cutline.study.analysis import roles
from cutline.study.analysis.exhibits import Caption, Example, Gallery, Outcome, Span
from cutline.study.analysis.measures import CIDER
from cutline.study.analysis.reading import read_captions
from cutline.study.analysis.scores import Scores
from cutline.study.analysis.subsets import are_in_context
from cutline.study.analysis.wording import counted
from cutline.study.cells import Evidence, Generations
from cutline.support.files import derive_seed

# These bound the report's size, whatever the corpus holds.
EXAMPLES = 24
HEADLINE_CHARACTERS = 200
CAPTION_CHARACTERS = 700
CONTEXT_CHARACTERS = 5000

SMALLEST_CHANGE = 1.0
"""A caption's CIDEr must move by more points than this to count as helped or hurt."""


def choose_gallery(
    evidence: Sequence[Evidence], generations: Generations, tagger: Tagger, scores: Scores
) -> Gallery:
    # By id alone: the choice cannot flatter a model, and every run shows the same photos.
    order = sorted(
        range(len(evidence)), key=lambda i: derive_seed("gallery", evidence[i].sample.id)
    )
    captions: dict[int, list[Caption]] = {index: [] for index in order[:EXAMPLES]}
    for cell in scores.cells:
        every = read_captions(generations[cell][min(generations[cell])], evidence)
        texts = [every[index] for index in captions]
        for index, text, tagged in zip(captions, texts, tagger.tag(texts), strict=True):
            item = evidence[index]
            spans = _spans(
                text, tagged.entities, item, matches(tagged.entities, item.caption_entities)
            )
            captions[index].append(Caption(cell, roles.label(cell, scores.cells), spans))
    outcomes = _outcomes(scores)
    examples = tuple(
        _example(evidence[index], written, outcomes[index] if outcomes else None)
        for index, written in captions.items()
    )
    return Gallery(_method(len(examples), len(evidence), outcomes, generations), examples)


def _example(item: Evidence, captions: list[Caption], outcome: Outcome | None) -> Example:
    entities = item.caption_entities
    return Example(
        id=item.sample.id,
        headline=_shortened(item.sample.headline, HEADLINE_CHARACTERS),
        context=_shortened(item.context, CONTEXT_CHARACTERS),
        reference=_spans(item.sample.caption, entities, item, [None] * len(entities)),
        captions=tuple(captions),
        outcome=outcome,
    )


def _outcomes(scores: Scores) -> list[Outcome]:
    """What the photo did to each caption of the primary model; empty where that is undefined."""
    primary = roles.primary_cell(scores.cells)
    twin = primary and roles.text_only_twin(primary)
    if not primary or not twin or scores.estimate(primary, CIDER).value is None:
        return []
    changes = scores.first_run(primary, CIDER) - scores.first_run(twin, CIDER)
    return [
        "helped" if change > SMALLEST_CHANGE else "hurt" if change < -SMALLEST_CHANGE else "same"
        for change in changes
    ]


def _method(shown: int, total: int, outcomes: list[Outcome], generations: Generations) -> str:
    sentences = [
        f"{shown} of the {total:,} test photos, drawn at random with a fixed seed and without "
        "regard to their scores."
        if shown < total
        else "Every test photo."
    ]
    if any(len(files) > 1 for files in generations.values()):
        sentences.append("Captions are those of the first training seed.")
    if outcomes:
        sentences.append(
            f"The photo helped or hurt where it moved the caption's CIDEr by more than "
            f"{SMALLEST_CHANGE:g} point from the one written with no photo. In the whole test set "
            f"it helped {counted(outcomes.count('helped'), 'caption')} and hurt "
            f"{outcomes.count('hurt'):,}."
        )
    return " ".join(sentences)


def _spans(
    text: str, entities: Sequence[Entity], item: Evidence, verdicts: Sequence[bool | None]
) -> tuple[Span, ...]:
    marks = zip(entities, verdicts, are_in_context(entities, item), strict=True)
    spans, done = [], 0
    for entity, is_right, is_in_context in sorted(marks, key=lambda mark: mark[0].start):
        # Searching from the offset also places an entity whose offsets are unknown.
        start = text.find(entity.text, max(done, entity.start), CAPTION_CHARACTERS)
        if start >= 0:
            spans += [
                Span(text[done:start]),
                Span(entity.text, entity.label, is_right, is_in_context),
            ]
            done = start + len(entity.text)
    spans.append(Span(_shortened(text, CAPTION_CHARACTERS)[done:]))
    return tuple(span for span in spans if span.text)


def _shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[:characters] + " […]"
