"""One photo as it stands, and what an editor does to it.

Each action takes the photo's card, and gives the review to save.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cutline.core.errors import InputError
from cutline.core.files import digest
from cutline.desk.batches import as_notes
from cutline.desk.checks.checker import problems_in
from cutline.desk.checks.problems import Problem, placeholders
from cutline.desk.drafts.composing import LONGEST_ALT_TEXT, UNSEEN, Composed, compose, remarks
from cutline.desk.inputs import require_short
from cutline.desk.notes.brief import BLANK, brief_of
from cutline.desk.notes.reading import is_finished, listed_people
from cutline.desk.record import FACTS_TO_SET, Approval, Edits, Review, Sight
from cutline.desk.style import Style, style_named
from cutline.desk.web.folder import Sources
from cutline.desk.writing.changes import (
    fingerprint,
    shows_removed_name,
    stands,
    state_of,
    taken_out,
)
from cutline.formats.credits import tidy
from cutline.formats.metadata.description import Describer
from cutline.formats.metadata.fields import LEFT_TO_RIGHT
from cutline.formats.records import Sample

PLAIN = style_named("plain")
_TEXTS = ("caption", "alt_text")
# A card is made for every keystroke, and its draft is the same each time.
_composed = lru_cache(256)(compose)


@dataclass(frozen=True)
class Card:
    """The editor's words over the photo's own, and those over a draft."""

    sources: Sources
    review: Review
    sight: Sight | None
    style: Style | None
    """With none it is `plain`, and captions are not checked against one."""

    @cached_property
    def own_caption(self) -> str:
        """The finished one that the photo already has, with its dateline and credit."""
        fields = self.sources.fields
        return fields.whole_caption if fields.is_approved or is_finished(fields.caption) else ""

    @cached_property
    def chosen(self) -> tuple[str, ...]:
        return tuple(filter(None, map(str.strip, self.review.edits.names or ())))

    @cached_property
    def unnamed(self) -> Sample:
        """What the model is told. A description that is no finished caption is notes."""
        sample = replace(self.sources.sample, caption="")
        if not self.own_caption:
            sample = as_notes(replace(sample, notes=None, credit=None), self.sources.fields)
        facts = {name: getattr(self.review.edits, name) for name in FACTS_TO_SET}
        set_here: dict[str, Any] = {n: t.strip() or None for n, t in facts.items() if t is not None}
        return require_short(replace(sample, **set_here))

    @cached_property
    def sample(self) -> Sample:
        people = LEFT_TO_RIGHT * (len(self.chosen) > 1) + "; ".join(self.chosen)
        return replace(self.unnamed, people=people or self.unnamed.people)

    @cached_property
    def facts_key(self) -> str:
        told = self.unnamed
        facts = told.notes, told.people, told.place, told.date, told.credit
        return digest(told.paragraphs, told.headline, facts, self.style and self.style.model_dump())

    @property
    def needs_model(self) -> bool:
        if self.review.approval or (self.own_caption and self.sources.fields.alt_text):
            return False
        return not self.sight or self.sight.facts != self.facts_key

    @cached_property
    def draft(self) -> Composed:
        """Until the model has written, it is the photographer's own words."""
        sight, style = self.sight or Sight(key=""), self.style or PLAIN
        draft = _composed(self.unnamed, style, sight.sentence, sight.description)
        if self.own_caption:
            return replace(draft, caption="", people=(), candidates=())
        if sight.caption and sight.facts == self.facts_key:
            return replace(draft, caption=sight.caption)
        if self.chosen and len(self.chosen) > draft.caption.count(BLANK):
            draft = _composed(self.sample, style, sight.sentence, sight.description)
        caption = with_names(draft.caption, (), self.review.edits.names or ())
        return replace(draft, caption="" if caption.rstrip(".") == UNSEEN else caption)

    @cached_property
    def caption(self) -> str:
        if approval := self.review.approval:
            return approval.caption
        edited = self.review.edits.caption
        return (self.own_caption or self.draft.caption) if edited is None else edited

    @cached_property
    def alt_text(self) -> str:
        if approval := self.review.approval:
            return approval.alt_text
        if (edited := self.review.edits.alt_text) is not None:
            return edited
        for text in filter(None, [self.sources.fields.alt_text, self.draft.alt_text]):
            if not shows_removed_name(text, self.caption, self.removed):
                return text
        return ""

    @cached_property
    def removed(self) -> tuple[str, ...]:
        """The names that the photo's caption or the draft had, and that the editor took out."""
        had = self.own_caption or self.draft.caption
        names = (*listed_people(self.unnamed.people).names, *self.chosen, *self.draft.people)
        shown = [name for name in names if stands(name, had)]
        forbidden = brief_of(self.unnamed).restriction.names
        return tuple(name for name in (*shown, *forbidden) if taken_out(name, self.caption))

    @cached_property
    def people(self) -> tuple[str, ...]:
        """A name that was drafted or chosen is dropped once the editor takes it out."""
        if approval := self.review.approval:
            return approval.people
        listed = () if self.chosen else listed_people(self.unnamed.people).names
        named = [name for name in self.chosen or self.draft.people if stands(name, self.caption)]
        return tuple(name for name in listed or named if name not in self.removed)

    @cached_property
    def origin(self) -> str:
        if self.caption == self.own_caption != "":
            return "photo"
        return "draft" if self.review.edits.caption is None else "editor"

    @cached_property
    def problems(self) -> tuple[Problem, ...]:
        if not self.caption.strip():
            return ()
        found = problems_in(self.caption, self.sample, self.style)
        return (*found, *remarks(self.sample, self.alt_text))

    @property
    def blank(self) -> str | None:
        """The first placeholder, for which writing would refuse it."""
        texts = self.caption, self.alt_text
        return next((t[one.start : one.end] for t in texts for one in placeholders(t)), None)

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def state(self) -> str:
        if self.review.approval:
            return "written" if self._is_in_the_file() else "approved"
        if not self.caption.strip():
            return "empty"
        return "errors" if self.errors else "captioned" if self.origin == "photo" else "drafted"

    def _is_in_the_file(self) -> bool:
        """Asked of the file, so that it holds after a kill, or after `apply` and its `--undo`."""
        fields = self.sources.fields
        pairs = (self.caption, fields.whole_caption), (self.alt_text, fields.alt_text)
        return fields.is_approved and all(tidy(ours) in ("", tidy(its)) for ours, its in pairs)


def edited(card: Card, changes: Mapping[str, Any]) -> Review:
    """Any change withdraws the approval."""
    before = card.review.edits
    if changes.keys() & {"story", "pasted"}:
        changes = {"story": None, "pasted": None, **changes}
    edits = _validated(before.model_dump() | dict(changes))
    if edits == before:
        return card.review
    if changes.keys() <= set(_TEXTS):  # then the other text stays as it was approved
        edits = withdrawn(card).edits.model_copy(update=changes)
    elif "names" in changes and "caption" not in changes and card.origin != "draft":
        named = with_names(card.caption, before.names or (), edits.names or ())
        edits = _validated(edits.model_dump() | {"caption": named})
    return card.review.model_copy(update={"edits": edits, "approval": None})


def withdrawn(card: Card) -> Review:
    """The words stay, even if a newer draft has arrived behind them."""
    review = card.review.model_copy(update={"approval": None})
    after = replace(card, review=review)
    kept = {name: getattr(card, name) for name in _TEXTS}
    kept = {name: text for name, text in kept.items() if text != getattr(after, name)}
    return review.model_copy(update={"edits": review.edits.model_copy(update=kept)})


def approved(card: Card, file: Path) -> Review:
    if not card.caption.strip():
        raise InputError(f"{card.sample.id} has no caption to approve.")
    if card.blank:
        raise InputError(f"{card.sample.id}: fill in {card.blank} first.")
    if len(card.alt_text.strip()) > LONGEST_ALT_TEXT:
        raise InputError(f"{card.sample.id}: cut the alt text to {LONGEST_ALT_TEXT} characters.")
    if shows_removed_name(card.alt_text.strip(), card.caption, card.removed):
        raise InputError(f"{card.sample.id}: take the removed name out of the alt text too.")
    approval = Approval(
        caption=card.caption.strip(),
        alt_text=card.alt_text.strip(),
        people=card.people,
        removed=card.removed,
        **_file_state(file),
        at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return card.review.model_copy(update={"approval": approval})


def rewritten(card: Card, file: Path) -> Review:
    """The approval holds for a file that the desk itself has changed."""
    approval = card.review.approval and card.review.approval.model_copy(update=_file_state(file))
    return card.review.model_copy(update={"approval": approval})


def with_names(caption: str, before: Sequence[str], names: Sequence[str]) -> str:
    """The caption's blanks, and the names chosen `before`, filled from the left with `names`."""
    earlier = sorted(filter(None, before), key=len, reverse=True)
    pattern = "|".join([re.escape(BLANK), *(rf"(?<!\w){re.escape(one)}(?!\w)" for one in earlier)])
    slots: list[re.Match[str]] = []
    for found in re.finditer(pattern, caption):
        if found[0] == BLANK or all(found[0] != slot[0] for slot in slots):
            slots.append(found)
    filling = list(names if len(names) == len(slots) else filter(None, names))
    filling += [""] * len(slots)
    for slot, name in reversed(list(zip(slots, filling, strict=False))):
        caption = caption[: slot.start()] + (name or BLANK) + caption[slot.end() :]
    return caption


def _file_state(file: Path) -> dict[str, Any]:
    return {"file_state": state_of(file), "file_digest": fingerprint(file, Describer())}


def _validated(values: Mapping[str, Any]) -> Edits:
    try:
        return Edits(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The {first['loc'][0]} was not saved. {first['msg']}.") from None
