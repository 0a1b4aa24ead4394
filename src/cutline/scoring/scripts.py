"""Writing that Tell's cleaning was not made for: with combining marks, or without spaces."""

from collections.abc import Iterable

import regex

_MARK = r"[[\p{Mn}\p{Mc}]--\p{Variation_Selector}]"
# Line_Break=SA is Thai, Lao, Khmer, Burmese and their kin. Katakana's long vowel has no script.
_UNSPACED = (
    r"[[\p{Line_Break=SA}\p{Han}\p{Hiragana}\p{Katakana}ーｰ\p{Tibetan}\p{Yi}\p{Javanese}"
    r"\p{Balinese}]&&[\p{L}\p{Nl}]]"
)
_PUNCTUATION = regex.compile(rf"(?V1)[^\p{{L}}\p{{N}}_\s{_MARK}]+")
_TOKEN = regex.compile(rf"(?V1){_UNSPACED}{_MARK}*|[^\s{_UNSPACED}]+")
_LETTER = regex.compile(rf"(?V1){_UNSPACED}")
_GAP = regex.compile(rf"(?V1){_UNSPACED}{_MARK}*+ ++(?={_UNSPACED})")
has_mark = regex.compile(rf"(?V1)\p{{L}}{_MARK}").search

LETTERS_A_WORD = 6
"""Text with a space more often than this has been through a word segmenter."""


def without_punctuation(text: str) -> str:
    return _PUNCTUATION.sub("", text)


def spaced(text: str) -> str:
    """Each letter of an unspaced script, with its marks, becomes a word. Other words stay whole."""
    return " ".join(_TOKEN.findall(text)) if _LETTER.search(text) else text


def is_spelt_with_marks(text: str) -> bool:
    """More than English that quotes a name is."""
    words = text.split()
    return 3 * sum(bool(has_mark(word)) for word in words) > len(words)


def are_unspaced(texts: Iterable[str]) -> bool:
    """Whether some are written in such a script, and were not divided into words since."""
    letters = gaps = 0
    for text in map(without_punctuation, filter(_LETTER.search, texts)):
        own = len(_LETTER.findall(text))
        if own > 2 * (len(_TOKEN.findall(text)) - own):  # or it only quotes a name
            letters, gaps = letters + own, gaps + len(_GAP.findall(text))
    return letters > LETTERS_A_WORD * gaps
