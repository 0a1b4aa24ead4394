"""What every entity tagger does, whichever model finds the names."""

import threading
import unicodedata
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from cutline.annotate.cache import AnnotationCache
from cutline.corpus.sample import Entity, Span
from cutline.support.errors import InputError

MAX_CHARACTERS = 1_000_000

Found = tuple[list[Span], bool | None]
"""A text's entities, and whether it has a verb if that was asked."""

# Loaded models are shared within a process, and their tokenizers are not safe for threads.
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, slots=True)
class Tagged:
    entities: tuple[Entity, ...]
    has_verb: bool | None = None
    """None unless verbs were asked for."""


class Tagger(ABC):
    name: str
    """What `resolve_tagger` takes to give this tagger again."""
    hub_models: tuple[str, ...] = ()
    """What must be downloaded before it works offline."""
    finds_verbs: bool = False
    _batch_size = 256

    @property
    @abstractmethod
    def signature(self) -> str:
        """Name and version, the same on every machine."""

    @abstractmethod
    def _find(self, texts: list[str], verbs: bool) -> list[Found]:
        """Run the model, loading it on first use."""

    def tag(
        self, texts: Sequence[str], *, verbs: bool = False, label: str | None = None
    ) -> list[Tagged]:
        """Each text's entities, with offsets into it as given. `label` names a progress bar."""
        if verbs and not self.finds_verbs:
            raise InputError(
                f"The tagger {self.name} does not find verbs. Use a spaCy model such as "
                "en_core_web_lg."
            )
        composed = {text: unicodedata.normalize("NFC", text) for text in texts}
        # Longest first: batches need little padding, and the time remaining is not understated.
        distinct = sorted(dict.fromkeys(composed.values()), key=len, reverse=True)
        if distinct and len(distinct[0]) > MAX_CHARACTERS:
            raise InputError(
                f"The text that starts {distinct[0][:40]!r} has {len(distinct[0]):,} characters, "
                f"and taggers take at most {MAX_CHARACTERS:,}. Shorten or split it."
            )
        worded = [text for text in distinct if text.strip()]
        found = dict(zip(worded, self._recall(worded, verbs, label) if worded else [], strict=True))
        nothing: Found = ([], False if verbs else None)
        tagged = {
            text: _place(found.get(seen, nothing), text, seen) for text, seen in composed.items()
        }
        return [tagged[text] for text in texts]

    def _recall(self, texts: list[str], verbs: bool, label: str | None) -> list[Found]:
        """`_find`, for the texts that it has not seen before."""
        cache = AnnotationCache("entities", f"{self.signature} verbs={verbs}")
        find = partial(self._find, verbs=verbs)
        with _ONE_AT_A_TIME:  # the cache's reading too, or threads would each tag the same texts
            return cache.get(texts, find, batch_size=self._batch_size, label=label)


def _place(found: Found, text: str, composed: str) -> Tagged:
    """Carry offsets from the composed form, which the model saw, back to the text as given."""

    def original(offset: int) -> int:
        def composed_length(end: int) -> int:
            return len(unicodedata.normalize("NFC", text[:end]))

        return bisect_right(range(len(text) + 1), offset, key=composed_length) - 1

    spans, has_verb = found
    if composed != text:
        spans = [(original(start), original(end), label) for start, end, label in spans]
    return Tagged(
        tuple(Entity(text[start:end], label, start, end) for start, end, label in spans), has_verb
    )
