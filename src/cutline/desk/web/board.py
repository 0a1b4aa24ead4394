"""Every photo's card as plain values for the page, and which changed since it last asked."""

import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from threading import RLock
from typing import Any

from rapidfuzz import fuzz, process

from cutline.core.errors import InputError
from cutline.core.files import digest
from cutline.desk.drafts.composing import contexts
from cutline.desk.notes.brief import BLANK, brief_of
from cutline.desk.notes.reading import listed_people
from cutline.desk.notes.usage import usage_of
from cutline.desk.record import FACTS_TO_SET, MOST_PEOPLE, Crowd, Review, ReviewStore, Seen, Sight
from cutline.desk.style import AP_MONTHS, MONTHS, WEEKDAYS, Style
from cutline.desk.text.people import people_in, sentences_of
from cutline.desk.web.cards import Card, with_context
from cutline.desk.web.folder import DeskFolder
from cutline.formats.records import Sample
from cutline.metrics.mentions import NAME, mentions, sentences

STORY, NOTES, METADATA = "story", "photographer's notes", "photo's metadata"
EDITOR = "set on this desk"
SEARCHED = ("headline", "notes", "people", "place", "date", "credit")
CLOSE_ENOUGH = 80
_CALENDAR = frozenset(word.rstrip(".") for word in (*MONTHS, *AP_MONTHS, *WEEKDAYS))
_KINDS = {"default": "reads", "extractive": "own"}
"""Taken for granted until the model has loaded, so that none is fetched for nothing."""
View = dict[str, Any]
# It ranks the story, and every keystroke asks for it.
_contexts = lru_cache(256)(contexts)


@dataclass(frozen=True)
class DeskSettings:
    folder: Path | None = None
    articles: Path | None = None
    model: str | None = None
    style: Style | None = None
    device: str | None = None
    sidecar: bool = False
    demo: bool = False


class Board:
    def __init__(self, folder: DeskFolder, store: ReviewStore, settings: DeskSettings) -> None:
        self.folder, self.store, self.settings = folder, store, settings
        self.drafts = _KINDS.get((settings.model or "default").lower())
        self.lock = RLock()
        """Reading metadata and checking are for one thread at a time."""
        self.rows: dict[str, View] = {}
        self.tick = time.time_ns() // 1000
        """From the clock, so that it still rises for a page left open on a restart."""
        self._revision = max(store.revisions().values(), default=0)

    def key(self, id: str, kind: type[Sight | Crowd]) -> str:
        return digest(self.folder.stamp(id), self.settings.model if kind is Sight else None)

    def seen(self, id: str, kind: type[Seen]) -> Seen | None:
        """Only if it is of this file, and by this model."""
        seen = self.store.seen(id, kind)
        return seen if seen and seen.key == self.key(id, kind) else None

    def card(self, id: str, review: Review | None = None) -> Card:
        review = review or self.store.review(id)
        sources = self.folder.sources(id, review.edits)
        return Card(sources, review, self.seen(id, Sight), self.settings.style, self.drafts)

    def refresh(self, id: str, *, is_news: bool = False) -> Card | None:
        """None for a photo that cannot be used, whose row says why."""
        with self.lock:
            try:
                row = _row_of(card := self.card(id))
            except (InputError, OSError) as error:
                card, row = None, {"state": "failed", "failure": str(error), "revision": 0}
            old = self.rows.get(id, {})
            if is_news or row | {"tick": old.get("tick")} != old:
                self.tick += 1
                self.rows[id] = row | {"tick": self.tick}
            return card

    def changes(self, since: int) -> tuple[int, dict[str, View]]:
        """With what another desk on the same folder has saved."""
        with self.lock:
            for id, revision in self.store.revisions(self._revision).items():
                if id in self.rows and self.rows[id]["revision"] != revision:
                    self.refresh(id)
                self._revision = max(self._revision, revision)
            return self.tick, {id: row for id, row in self.rows.items() if row["tick"] > since}


def _row_of(card: Card) -> View:
    """A row of the contact sheet."""
    searched = (getattr(card.sample, name) for name in SEARCHED)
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
    """All that the page shows of one photo."""
    sample, edits, sight = card.sample, card.review.edits, card.sight
    held_back, restriction = brief_of(card.unnamed).held_back, card.restriction
    context = _contexts(replace(card.noted, people=sample.people))
    return _row_of(card) | {
        "has_blank": bool(card.blank),
        "is_edited": edits.caption is not None or edits.alt_text is not None,
        "model": sight and sight.model,
        "is_by_model": card.draft.is_rewritten or bool(card.captioners_own),
        "is_rejected": bool(sight and sight.sentence) and not card.draft.is_rewritten,
        "has_words": bool(brief_of(card.told).words or brief_of(card.told).lineups),
        "seen": sight and sight.description,
        "held_back": list(map(asdict, held_back)),
        "context": [{"text": one, "caption": with_context(card, one)} for one in context],
        "model_problem": sight and sight.problem,
        "remarks": card.sources.remarks,
        "notes": sample.notes,
        "description": "" if held_back else card.sources.fields.whole_caption,
        **{name: getattr(sample, name) for name in FACTS_TO_SET},
        "problems": [asdict(one) | {"label": one.label} for one in card.problems],
        "facts": [asdict(one) for one in _facts(card) if not restriction.covers(one.text)],
        "who": _who(card, crowd),
        "story": {
            "id": sample.article_id,
            "headline": sample.headline,
            "paragraphs": _story_sentences(sample.paragraphs),
            "is_given": bool(edits.story or edits.pasted),
        },
    }


def is_unidentified(card: Card) -> bool:
    return BLANK in card.caption or bool(card.chosen)


def _who(card: Card, crowd: Crowd | None) -> View | None:
    if not is_unidentified(card):
        return None
    names, boxes = card.names, crowd.boxes if crowd else ()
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
            if not (card.restriction.is_open or card.restriction.covers(one.name))
        ],
    }


@dataclass(frozen=True)
class _Fact:
    kind: str
    text: str
    source: str
    sentence: str | None = None
    """The story's, where it has the fact too."""


@lru_cache(maxsize=16)
def _story_sentences(paragraphs: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(sentences_of(paragraph)) for paragraph in paragraphs)


def _facts(card: Card) -> list[_Fact]:
    """Where each of the caption's facts came from."""
    caption, sample = card.caption, card.sample
    story = [one for paragraph in _story_sentences(sample.paragraphs) for one in paragraph]
    found = list(_people(caption, sample, EDITOR if card.chosen else METADATA))
    for kind in FACTS_TO_SET:
        if value := getattr(sample, kind):
            sentence = _sentence_with(value.partition(",")[0], story) if kind == "place" else None
            source = METADATA if getattr(card.review.edits, kind) is None else EDITOR
            found.append(_Fact(kind, value, source, sentence))
    rest = caption
    for sentence in sentences(caption)[1:]:
        long_enough = [one for one in story if 2 * len(one) > len(sentence)]
        best = process.extractOne(sentence, long_enough, scorer=fuzz.token_set_ratio)
        if best and best[1] >= CLOSE_ENOUGH and len(sentence.split()) > 3:
            found.append(_Fact("context", sentence, STORY, best[0]))
            rest = rest.replace(sentence, "")
    for mention in mentions(rest):
        text = mention.text
        is_told = any(_has(one.text, text) or _has(text, one.text) for one in found)
        is_lone_opener = not mention.start and " " not in text
        is_in_date = not _CALENDAR.isdisjoint(rest[: mention.end].replace(".", "").split()[-3:])
        if is_told or is_lone_opener or is_in_date:
            continue
        sentence, is_noted = _sentence_with(text, story), _has(sample.notes or "", text)
        if sentence or is_noted:
            kind = "name" if mention.label == NAME else "number"
            found.append(_Fact(kind, text, NOTES if is_noted else STORY, sentence))
    return found


def _people(caption: str, sample: Sample, list_source: str) -> Iterator[_Fact]:
    listed = listed_people(sample.people).names
    people_known = {one.name: one.sentence for one in people_in(sample.paragraphs)}
    first = "".join(sentences(caption)[:1])
    for name in dict.fromkeys([*listed, *(name for name in people_known if _has(first, name))]):
        is_noted = _has((sample.notes or "").casefold(), name.split()[-1].casefold())
        source = list_source if name in listed else NOTES if is_noted else STORY
        yield _Fact("person", name, source, people_known.get(name))


def _sentence_with(text: str, story: Sequence[str]) -> str | None:
    return next((sentence for sentence in story if _has(sentence, text)), None)


def _has(text: str, words: str) -> bool:
    return words in text and bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text))
