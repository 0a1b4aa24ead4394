"""One caption, as `cutline caption` returns it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cutline.editorial.flags import IDENTITY_NOTE
from cutline.explain.effects import Effect, factor
from cutline.support import notebook

if TYPE_CHECKING:
    from pandas import DataFrame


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

    def to_pandas(self) -> "DataFrame":
        """One row, so that the frames of many drafts can be concatenated."""
        names = ("caption", "model", "flags", "is_cut_off", "note")
        return notebook.frame([{name: getattr(self, name) for name in names}], names)

    def _repr_html_(self) -> str:
        warnings = [f"Not in the article: {'; '.join(self.flags)}"] * bool(self.flags)
        warnings += ["The caption was cut off. Raise max_tokens."] * self.is_cut_off
        tables = [
            notebook.Table(
                (kind, "Its probability with the photo, against a blank one"),
                [(one.text, factor(one.change)) for one in effects],
            )
            for kind, effects in (("Name or number", self.entities), ("Word", self.words))
            if effects
        ]
        return notebook.html(self.caption, tables, warnings, [f"By {self.model}. {self.note}"])
