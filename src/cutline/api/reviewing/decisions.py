"""What an editor does to one photo. Each takes its card, and gives the review to save."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from cutline.api.reviewing.cards import Card
from cutline.api.writing import state_of
from cutline.editorial.identifying import with_names
from cutline.editorial.reviews import Approval, Edits, Review
from cutline.editorial.scene import LONGEST_ALT_TEXT
from cutline.editorial.writing.places import fingerprint
from cutline.editorial.writing.private import shows_removed_name
from cutline.importers.archives.metadata import Describer
from cutline.support.errors import InputError

CardOf = Callable[[Review], Card]
_TEXTS = ("caption", "alt_text")


def edited(card: Card, changes: Mapping[str, Any], card_of: CardOf) -> Review:
    """Any change withdraws the approval."""
    before = card.review.edits
    if changes.keys() & {"story", "pasted"}:
        changes = {"story": None, "pasted": None, **changes}
    edits = _checked(before.model_dump() | dict(changes))
    if edits == before:
        return card.review
    if changes.keys() <= set(_TEXTS):  # then the other text stays as it was approved
        edits = withdrawn(card, card_of).edits.model_copy(update=changes)
    elif "names" in changes and "caption" not in changes and card.origin != "draft":
        named = with_names(card.caption, before.names or (), edits.names or ())
        edits = _checked(edits.model_dump() | {"caption": named})
    review = card.review.model_copy(update={"edits": edits, "approval": None})
    if any(map(changes.get, ("story", "pasted"))):
        held = card_of(review).held
        if held.remarks or not held.sample.paragraphs:
            raise InputError("".join(held.remarks) or "That story holds no text.")
    return review


def withdrawn(card: Card, card_of: CardOf) -> Review:
    """The words stay, even if a newer draft has arrived behind them."""
    review = card.review.model_copy(update={"approval": None})
    after = card_of(review)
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
        **_as_it_is(file),
        at=datetime.now(UTC).isoformat(timespec="seconds"),
    )
    return card.review.model_copy(update={"approval": approval})


def rewritten(card: Card, file: Path) -> Review:
    """The approval holds for a file that the desk itself has changed."""
    approval = card.review.approval and card.review.approval.model_copy(update=_as_it_is(file))
    return card.review.model_copy(update={"approval": approval})


def _as_it_is(file: Path) -> dict[str, Any]:
    return {"file_state": state_of(file), "file_digest": fingerprint(file, Describer())}


def _checked(values: Mapping[str, Any]) -> Edits:
    try:
        return Edits(**values)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"The {first['loc'][0]} was not saved. {first['msg']}.") from None
