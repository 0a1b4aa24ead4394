"""A tagger for text whose names are all known in advance."""

import re
from collections.abc import Mapping, Set

from cutline.annotate.tagger import Found, Tagger
from cutline.support.files import digest

_WORD = re.compile(r"\w+")


class LookupTagger(Tagger):
    """Finds whole words, letter case and all, and of two names at one place the longer."""

    finds_verbs = True

    def __init__(self, name: str, labels: Mapping[str, str], verbs: Set[str]) -> None:
        self.name = name
        self._labels = dict(labels)
        self._verbs = {verb.lower() for verb in verbs}
        names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        self._names = re.compile(rf"(?<!\w)(?:{names})(?!\w)")

    @property
    def signature(self) -> str:
        return f"{self.name}@{digest(self._labels, sorted(self._verbs))[:8]}"

    def _find(self, texts: list[str], verbs: bool) -> list[Found]:
        return [
            (
                [(*name.span(), self._labels[name[0]]) for name in self._names.finditer(text)],
                self._has_verb(text) if verbs else None,
            )
            for text in texts
        ]

    def _recall(self, texts: list[str], verbs: bool, label: str | None) -> list[Found]:
        return self._find(texts, verbs)  # as quick as reading a cache

    def _has_verb(self, text: str) -> bool:
        outside_names = self._names.sub(" ", text)
        return not self._verbs.isdisjoint(_WORD.findall(outside_names.lower()))
