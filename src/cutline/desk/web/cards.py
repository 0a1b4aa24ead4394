"""One photo as it stands, and what an editor does to it.

Each action takes the photo's card, and gives the review to save.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cached_property, lru_cache
from itertools import filterfalse
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cutline.core.errors import InputError
from cutline.core.files import digest
from cutline.desk.batches import as_notes, restricted_names
from cutline.desk.checks.checker import problems_in
from cutline.desk.checks.problems import Problem, placeholders
from cutline.desk.drafts.composing import (
    LONGEST_ALT_TEXT,
    UNSEEN,
    Composed,
    compose,
    credited,
    remarks,
    unnamed,
)
from cutline.desk.inputs import require_short
from cutline.desk.notes.brief import BLANK, SOMEONE, brief_of
from cutline.desk.notes.reading import is_finished, listed_people
from cutline.desk.notes.restrictions import Restriction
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
from cutline.formats.credits import part, tidy
from cutline.formats.metadata.description import Describer
from cutline.formats.metadata.fields import LEFT_TO_RIGHT
from cutline.formats.records import Sample

PLAIN = style_named("plain")
SCRIPTED = "scripted"
"""In place of a model's kind, for the demo, which asks none."""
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
    drafts: str | None
    """The model's kind, as `ReadyFit` has it. None until that is known."""

    @cached_property
    def noted(self) -> Sample:
        """With the photo's description among its notes."""
        bare = replace(self.sources.sample, caption="", notes=None, credit=None)
        return as_notes(bare, self.sources.fields)

    @cached_property
    def restriction(self) -> Restriction:
        return brief_of(self.noted).restriction

    @cached_property
    def own_caption(self) -> str:
        """The finished one that the photo already has. One that holds anything private is notes."""
        fields = self.sources.fields
        if fields.is_approved or not is_finished(fields.caption):
            return fields.whole_caption * fields.is_approved
        asides = (one for one in brief_of(self.noted).held_back if one.text in fields.caption)
        is_private = any(one.kind in ("restriction", "contact") for one in asides)
        return "" if is_private or self.restriction.covers(fields.caption) else fields.whole_caption

    @cached_property
    def names(self) -> tuple[str, ...]:
        """One for each numbered person. Empty for one who is not named, or may not be."""
        names = self.review.edits.names or ()
        return tuple("" if self.restriction.covers(name) else name.strip() for name in names)

    @cached_property
    def chosen(self) -> tuple[str, ...]:
        return tuple(filter(None, self.names))

    @cached_property
    def unnamed(self) -> Sample:
        sample = replace(self.sources.sample, caption="") if self.own_caption else self.noted
        facts = {name: getattr(self.review.edits, name) for name in FACTS_TO_SET}
        set_here: dict[str, Any] = {n: t.strip() or None for n, t in facts.items() if t is not None}
        return require_short(replace(sample, **set_here))

    @cached_property
    def sample(self) -> Sample:
        people = LEFT_TO_RIGHT * (len(self.chosen) > 1) + "; ".join(self.chosen)
        return replace(self.unnamed, people=people or self.unnamed.people)

    @cached_property
    def told(self) -> Sample:
        """What is drafted from. It lacks the chosen names if the notes have blanks for them."""
        if self.own_caption:
            return replace(self.unnamed, notes=None, people=None)
        has_blanks = any(one.name == BLANK for one in brief_of(self.sample).people)
        return self.unnamed if has_blanks else self.sample

    @cached_property
    def facts_key(self) -> str:
        """A model reads the kept words or, for want of any, the story: no place, date or credit."""
        return digest(brief_of(self.told).words or [self.told.headline, self.told.paragraphs])

    @cached_property
    def needs_model(self) -> bool:
        is_answered = self.sight and self.sight.facts == self.facts_key
        if is_answered or self.review.approval or self.drafts == SCRIPTED:
            return False
        brief, edits = brief_of(self.told), self.review.edits
        is_draft = edits.caption is None and not self.own_caption
        rewrites = is_draft and brief.needs_rewriting
        asked = {
            "own": is_draft and brief.is_empty,
            "looks": rewrites or (edits.alt_text is None and not self.sources.fields.alt_text),
        }
        return asked.get(self.drafts, rewrites) if self.drafts else any(asked.values())

    @cached_property
    def captioners_own(self) -> str:
        """What a model that writes its own kind of caption made of the story."""
        return self.sight.caption if self.sight and self.sight.facts == self.facts_key else ""

    @cached_property
    def draft(self) -> Composed:
        """Until the model has written, it is the photographer's own words."""
        sight, style, told = self.sight or Sight(key=""), self.style or PLAIN, self.told
        draft = _composed(told, style, sight.sentence, sight.description)
        if self.own_caption:
            return replace(draft, caption="")
        if own := self.captioners_own:
            return replace(draft, caption=credited(told, style, own))
        names = [name for name in self.names if name not in draft.people]
        caption = with_names(draft.caption, (), names)
        alt_text = with_names(draft.alt_text.replace(SOMEONE, BLANK), (), names)
        return replace(
            draft,
            caption="" if caption.rstrip(".") == UNSEEN else caption,
            alt_text=unnamed(alt_text.replace(BLANK, SOMEONE)),
        )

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
        """The names that the editor took out of the caption, and those that the notes forbid."""
        had = self.own_caption or self.draft.caption
        names = (*listed_people(self.unnamed.people).names, *self.chosen, *self.draft.people)
        shown = [name for name in names if stands(name, had)]
        gone = [name for name in shown if taken_out(name, self.caption)]
        return (*gone, *restricted_names(self.noted, self.caption))

    @cached_property
    def people(self) -> tuple[str, ...]:
        """A name that was drafted or chosen is dropped once the editor takes it out."""
        listed = () if self.chosen else listed_people(self.unnamed.people).names
        names = dict.fromkeys((*self.chosen, *self.draft.people))
        named = [name for name in names if stands(name, self.caption)]
        kept = [name for name in listed or named if name not in self.removed]
        approval = self.review.approval
        return tuple(filterfalse(self.restriction.covers, approval.people if approval else kept))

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
        after = replace(card, review=Review(edits=edits))
        named = with_names(card.caption, card.names, after.names)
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


def with_context(card: Card, sentence: str) -> str:
    """The caption with this sentence once, before its credit and any terms."""
    caption, credit = card.caption, (card.style or PLAIN).credited(card.sample)
    if sentence in tidy(caption):
        return caption
    body = part(caption.rstrip().removesuffix(credit))[0]
    ends = re.finditer(r"\s+".join(map(re.escape, body.split()[-3:])), caption)
    end = max((found.end() for found in ends), default=len(caption)) if body else 0
    before = caption[:end].rstrip()
    before += "." * bool(re.search(r"[\w\])]$", before))
    return " ".join(filter(None, [before, sentence, caption[end:].strip()]))


def _file_state(file: Path) -> dict[str, Any]:
    return {"file_state": state_of(file), "file_digest": fingerprint(file, Describer())}


def _validated(values: Mapping[str, Any]) -> Edits:
    try:
        return Edits(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The {first['loc'][0]} was not saved. {first['msg']}.") from None
