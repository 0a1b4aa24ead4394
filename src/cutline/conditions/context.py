"""Which part of an article a model reads."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from cutline.annotate.tagger import Tagger
from cutline.conditions.conditioned import Photo
from cutline.conditions.sentence_ranking import PhotoFits
from cutline.corpus.sample import Entity, Sample
from cutline.support import hub
from cutline.support.settings import Settings, unwritten
from cutline.support.user_code import names_code

SPECIAL_TOKENS = 2
OVERLAP = 20
"""The tokens that two windows share."""


class ContextSettings(Settings):
    selection: str = "location"
    tokens: int = Field(512, ge=8)
    """The subword limit, start and end tokens included."""
    words: int = Field(500, ge=1)
    """How many words `opening` keeps."""
    annotations: Literal["tagger", "shipped"] = "tagger"
    """Whose entities and verbs a model is given. Scores always use the tagger's."""
    windows: int = unwritten(1, ge=1, le=8)
    """How many times `tokens` are read, or `words` kept. JoGANIC's MSTR reads two."""

    @property
    def span(self) -> int:
        """The subword limit over all windows, with one start and one end token."""
        return self.tokens + (self.windows - 1) * (self.tokens - SPECIAL_TOKENS - OVERLAP)

    @property
    def in_words(self) -> str:
        if self.selection == "opening":
            return f"the first {self.words * self.windows} words"
        if self.selection == "location":
            return f"some {self.span} tokens around the photo"
        return f"what {self.selection} selects, with {self.span} tokens to fill"

    @field_validator("selection")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        """A plug-in is not looked for here, since a checkpoint's settings must import nothing."""
        return name if names_code(name) else known_selector(name)

    @model_validator(mode="after")
    def _windows_can_overlap(self) -> Self:
        if self.windows > 1 and self.tokens < (least := 2 * OVERLAP + SPECIAL_TOKENS):
            raise ValueError(f"windows overlap by {OVERLAP}, so tokens must be {least} or more")
        return self

    @property
    def plugins(self) -> dict[str, str]:
        """The user's code that selects, with its revision, once `selector_named` has found it."""
        is_plugin = names_code(self.selection)
        return {self.selection: SELECTORS[self.selection].revision} if is_plugin else {}

    @property
    def hub_models(self) -> tuple[str, ...]:
        """What a built-in selector runs when it is given a photo."""
        return () if names_code(self.selection) else SELECTORS[self.selection].hub_models

    def revisions(self, *, has_photo: bool = True) -> dict[str, str]:
        """Of a built-in selector's weights and models. Most have none."""
        own = "" if names_code(self.selection) else SELECTORS[self.selection].revision
        models = {name: hub.revision(name) for name in self.hub_models if has_photo}
        return models | ({self.selection: own} if own else {})


@dataclass(frozen=True)
class Context:
    """Selected text, and where each headline or paragraph begins in it.

    Sections are tagged whole and alone, so photos of one article share that work.
    """

    text: str
    sections: tuple[tuple[int, str], ...]

    def place(self, entities_by_section: Iterable[Sequence[Entity]]) -> tuple[Entity, ...]:
        """The sections' entities, with offsets into `text`, less those that a cut removed."""
        return tuple(
            replace(entity, start=start + entity.start, end=start + entity.end)
            for (start, _), entities in zip(self.sections, entities_by_section, strict=True)
            for entity in entities
            if start + entity.end <= len(self.text)
        )


@dataclass(frozen=True)
class Reading:
    """What a selector is given."""

    sample: Sample
    settings: ContextSettings
    count_tokens: Callable[[str], int]
    photo: Photo | None = None
    """A selector that declares that it needs the photo gets it as the model is shown it."""
    must_fit: bool = False
    """The model does not cut its text at the limit itself."""
    photo_fits: PhotoFits | None = None
    """How well texts fit `photo`, if there is one."""

    @property
    def budget(self) -> int:
        return self.settings.span - SPECIAL_TOKENS


Select = Callable[[Reading], Context]


class Selector(NamedTuple):
    select: Select
    needs_photo: bool
    revision: str = ""
    hub_models: tuple[str, ...] = ()
    is_ranked: bool = False
    """It gives a sentence a line, the best first."""


SELECTORS: dict[str, Selector] = {}


def selector(*, needs_photo: bool = False, **declared: Any) -> Callable[[Select], Select]:
    """Register a function under its own name."""

    def register(select: Select) -> Select:
        SELECTORS[select.__name__] = Selector(select, needs_photo, **declared)
        return select

    return register


def known_selector(name: str) -> str:
    if name not in SELECTORS:
        built_in = (known for known in SELECTORS if not names_code(known))
        raise ValueError(f"choose from {', '.join(built_in)}, or name your own as module:function")
    return name


def entities_in(contexts: Sequence[Context], tagger: Tagger) -> list[tuple[Entity, ...]]:
    sections = [text for context in contexts for _, text in context.sections]
    found = (tagged.entities for tagged in tagger.tag(sections))
    return [context.place(islice(found, len(context.sections))) for context in contexts]


def whole_article(sample: Sample) -> Context:
    return joined([(sample.headline, "\n\n"), *((text, "\n") for text in sample.paragraphs)])


def joined(texts_and_separators: Iterable[tuple[str, str]]) -> Context:
    pieces, sections, length = [], [], 0
    for raw, separator in texts_and_separators:
        if text := raw.strip():
            sections.append((length, text))
            pieces.append(text + separator)
            length += len(pieces[-1])
    return Context("".join(pieces).rstrip(), tuple(sections))
