"""One caption, as `cutline caption` returns it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cutline.core import display
from cutline.desk.checks.problems import Problem
from cutline.desk.notes.sorting import HeldBack
from cutline.models.occlusion import Effect, factor

if TYPE_CHECKING:
    from pandas import DataFrame


IDENTITY_NOTE = (
    "A machine draft. Identity is unverified: a name from the notes or the article may still be "
    "the wrong person."
)
RULES = "rules"


@dataclass(frozen=True, kw_only=True)
class Draft:
    """A caption for an editor to check."""

    caption: str
    model: str
    """`rules` if no model wrote any of it."""
    is_cut_off: bool
    """The model's reply ran into its limit."""
    note: str = IDENTITY_NOTE
    words: tuple[Effect, ...] | None = None
    """None unless it was explained."""
    entities: tuple[Effect, ...] | None = None
    alt_text: str = ""
    """What is visible, in at most 250 characters. Empty if no source says."""
    problems: tuple[Problem, ...] = ()
    """As `check` finds them."""
    people: tuple[str, ...] = ()
    """Those whom its sources place in the photo."""
    candidates: tuple[str, ...] = ()
    """The story's people, for a `[NAME?]` or a name that fits several."""
    author: str = ""
    """Who or what made the caption, as a sentence."""
    held_back: tuple[HeldBack, ...] = ()
    """What the notes hold besides the picture. No model read it, and it is never written."""
    context: tuple[str, ...] = ()
    """The story's sentences that could follow the caption, the best first."""

    def to_pandas(self) -> "DataFrame":
        """One row, so that the frames of many drafts can be concatenated."""
        names = ("caption", "model", "is_cut_off", "note", "alt_text")
        return display.frame([{name: getattr(self, name) for name in names}], names)

    def _repr_html_(self) -> str:
        warnings = list(map(str, self.problems))
        if self.candidates:
            warnings.append(f"Who is it? The story has {'; '.join(self.candidates)}")
        if self.is_cut_off:
            warnings.append("The model was cut off. Raise max_tokens.")
        warnings += [f"Held back ({one.kind}): {one.text}" for one in self.held_back]
        tables = [
            display.Table(
                (kind, "Its probability with the photo, against a blank one"),
                [(one.text, factor(one.change)) for one in effects],
            )
            for kind, effects in (("Name or number", self.entities), ("Word", self.words))
            if effects
        ]
        notes = [f"Alt text: {self.alt_text}"] * bool(self.alt_text)
        notes += [f"Context on offer: {sentence}" for sentence in self.context]
        return display.html(
            self.caption, tables, warnings, [*notes, f"{self.author or self.model} {self.note}"]
        )
