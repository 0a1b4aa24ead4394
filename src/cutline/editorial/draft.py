"""One caption, as `cutline caption` returns it."""

from dataclasses import dataclass

from cutline.editorial.flags import IDENTITY_NOTE
from cutline.explain.effects import Effect


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A caption for an editor to check."""

    caption: str
    model: str
    flags: tuple[str, ...]
    """Its names and numbers that the article does not contain."""
    is_cut_off: bool
    note: str = IDENTITY_NOTE
    words: tuple[Effect, ...] | None = None
    """None unless it was explained."""
    entities: tuple[Effect, ...] | None = None
