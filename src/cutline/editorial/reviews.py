"""What a desk keeps about one photo: the editor's decisions, and what the model said of it."""

from datetime import date
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from cutline.corpus.records import MAX_ARTICLE_CHARACTERS, MAX_CAPTION_CHARACTERS
from cutline.corpus.sample import Box
from cutline.editorial.scene import Scene
from cutline.editorial.writing.private import stands

MOST_PEOPLE = 12
FACTS_TO_SET = ("place", "date", "credit")


def _day(written: str) -> str:
    return written and date.fromisoformat(written).isoformat()


Caption = Annotated[str, Field(max_length=MAX_CAPTION_CHARACTERS)]
Fact = Annotated[str, Field(max_length=500)]


class _Kept(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Edits(_Kept):
    """None leaves each as the photo, its story or its draft has it."""

    caption: Caption | None = None
    alt_text: Caption | None = None
    names: Annotated[tuple[Fact, ...], Field(max_length=MOST_PEOPLE)] | None = None
    """One for each numbered person, from the left. Empty for one who is not named."""
    place: Fact | None = None
    date: Annotated[str, AfterValidator(_day)] | None = None
    credit: Fact | None = None
    story: str | None = None
    """The id of one of the desk's stories."""
    pasted: Annotated[str, Field(max_length=MAX_ARTICLE_CHARACTERS)] | None = None


class Approval(_Kept):
    """Exactly what the editor saw, which no later draft changes."""

    caption: Caption
    alt_text: Caption
    people: tuple[str, ...]
    at: str
    file_state: str
    """For noticing, when it is written, that the photo or a sidecar has changed since."""
    file_digest: str
    removed: tuple[str, ...] = ()
    """The names that the editor took out. No export has them, so `apply` looks for them here."""

    @property
    def named(self) -> tuple[str, ...]:
        """Writing takes a name that the caption lacks for a removed one, so those are left off."""
        return tuple(name for name in self.people if stands(name, self.caption))


class Review(_Kept):
    edits: Edits = Edits()
    approval: Approval | None = None
    revision: int = 0
    """Rises with every save, and is 0 before the first."""


class Sight(_Kept):
    """The model's part in a draft."""

    key: str
    """Of the model that was asked for and the photo's file."""
    model: str = ""
    scene: Scene = Scene()
    facts: str | None = None
    """A digest of what the model was told, if it wrote `caption`. None if it only described."""
    caption: str = ""
    people: tuple[str, ...] = ()
    problem: str | None = None


class Crowd(_Kept):
    """Where the photo's people stand, from the left."""

    key: str
    boxes: tuple[Box, ...]
