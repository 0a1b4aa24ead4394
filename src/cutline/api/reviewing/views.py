"""A card as plain values: a row of the contact sheet, and all that the page shows of one photo."""

from dataclasses import asdict
from typing import Any

from cutline.api.reviewing.cards import Card
from cutline.editorial.pictured import BLANK
from cutline.editorial.reviews import FACTS_TO_SET, MOST_PEOPLE, Crowd
from cutline.editorial.tracing import story_sentences, traced
from cutline.editorial.usage import usage_of

View = dict[str, Any]
EDITOR = "set on this desk"


def row_of(card: Card) -> View:
    sample = card.sample
    searched = (
        sample.headline,
        sample.notes,
        sample.people,
        sample.place,
        sample.date,
        sample.credit,
    )
    return {
        "state": card.state,
        "revision": card.review.revision,
        "caption": card.caption,
        "alt_text": card.alt_text,
        "origin": card.origin,
        "errors": card.errors,
        "is_waiting": card.needs_model,
        "words": " ".join(filter(None, searched)),
    }


def detail_of(card: Card, crowd: Crowd | None) -> View:
    sample, edits, sight = card.sample, card.review.edits, card.sight
    sources = {n: EDITOR for n in FACTS_TO_SET if getattr(edits, n) is not None}
    sources |= {"people": EDITOR} if card.chosen else {}
    return row_of(card) | {
        "has_blank": bool(card.blank),
        "is_edited": edits.caption is not None or edits.alt_text is not None,
        "model": sight and sight.model,
        "scene": sight and sight.scene.alt_text,
        "model_problem": sight and sight.problem,
        "remarks": card.held.remarks,
        "notes": sample.notes,
        "description": card.held.fields.whole_caption,
        **{name: getattr(sample, name) for name in FACTS_TO_SET},
        "problems": [asdict(one) | {"label": one.label} for one in card.problems],
        "facts": list(map(asdict, traced(card.caption, sample, sources))),
        "who": _who(card, crowd),
        "story": {
            "id": sample.article_id,
            "headline": sample.headline,
            "paragraphs": story_sentences(sample.paragraphs),
            "is_given": bool(edits.story or edits.pasted),
        },
    }


def is_unidentified(card: Card) -> bool:
    return BLANK in card.caption or bool(card.chosen)


def _who(card: Card, crowd: Crowd | None) -> View | None:
    if not is_unidentified(card):
        return None
    names, boxes = card.review.edits.names or (), crowd.boxes if crowd else ()
    if card.chosen and len(names) != len(boxes):  # they were chosen without these numbers
        boxes = ()
    count = len(boxes) or min(card.caption.count(BLANK), MOST_PEOPLE)
    return {
        "names": names if card.chosen else [""] * count,
        "boxes": list(map(asdict, boxes)),
        "is_looking": crowd is None and not card.chosen,
        "offered": [
            {"name": one.name, "role": one.title or one.role, "sentence": one.sentence}
            for one in usage_of(card.sample).anybody
        ],
    }
