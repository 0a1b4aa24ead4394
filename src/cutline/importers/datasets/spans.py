"""Carrying a dump's character offsets over to the text as it is stored."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from cutline.corpus.sample import Annotation, Span

_WORD = re.compile(r"\S+")


def annotations(
    written: str, stored: Sequence[str], entities: Any, parts_of_speech: Any
) -> list[Annotation]:
    """One for each of the `stored` texts that `written` was cleaned and divided into.

    A list whose offsets do not give its own words is dropped, since it would mask other words.
    """
    alignment = _Alignment(written.strip(), stored)
    placed = alignment.place(entities, "label"), alignment.place(parts_of_speech, "pos")
    return list(map(Annotation, *placed))


class _Alignment:
    """Cleaning changes spaces and composes accents, so the words correspond one to one."""

    def __init__(self, written: str, stored: Sequence[str]) -> None:
        self._written = written
        self._stored = stored

    def place(self, listed: Any, label: str) -> Sequence[tuple[Span, ...] | None]:
        spans = self._valid(listed, label)
        if spans is not None and list(self._stored) == [self._written]:
            return [tuple(spans)]
        if spans is None or not self._has_same_words:
            return [None if text else () for text in self._stored]
        by_section: list[list[Span]] = [[] for _ in self._stored]
        for start, end, name in spans:
            for section, new_start, new_end in self._pieces(start, end):
                by_section[section].append((new_start, new_end, name))
        return [tuple(section) for section in by_section]

    def _valid(self, listed: Any, label: str) -> list[Span] | None:
        if not isinstance(listed, list):
            return None
        written, spans, reached = self._written, [], 0
        try:
            for span in listed:
                start, end, text, name = span["start"], span["end"], span["text"], span[label]
                is_in_order = reached <= start < end <= len(written)
                if not is_in_order or written[start:end] != text or not isinstance(name, str):
                    return None
                reached = end
                if not text.isspace():
                    spans.append((start, end, name))
        except (KeyError, TypeError):
            return None
        return spans

    def _pieces(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """Section, start and end. A span that crosses a paragraph's end has several."""
        starts, ends, places = self._words
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        section, begins = places[first][0], self._offset(first, start)
        for word in range(first + 1, last + 1):
            if places[word][0] != section:
                yield section, begins, len(self._stored[section])
                section, begins = places[word]
        yield section, begins, self._offset(last, end)

    def _offset(self, word: int, offset: int) -> int:
        starts, ends, places = self._words
        within = self._written[starts[word] : min(offset, ends[word])]
        return places[word][1] + len(unicodedata.normalize("NFC", within))

    @cached_property
    def _has_same_words(self) -> bool:
        return unicodedata.normalize("NFC", self._written).split() == " ".join(self._stored).split()

    @cached_property
    def _words(self) -> tuple[list[int], list[int], list[tuple[int, int]]]:
        """Each word's start and end as written, and its section and start as stored."""
        written = [word.span() for word in _WORD.finditer(self._written)]
        places = [
            (section, word.start())
            for section, text in enumerate(self._stored)
            for word in _WORD.finditer(text)
        ]
        return [start for start, _ in written], [end for _, end in written], places
