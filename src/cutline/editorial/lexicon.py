"""What a dictionary knows of a word, which is how a name is told from a sentence's first word."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from cutline.editorial import titles

_FUNCTION_WORDS = """a an the this that these those some any each every both all no not and or but
nor if as than then so of in on at to for from with by about after before during over under near
into onto out up down off through between among against across around while when where who whom
whose which what how why he she it they we i you his her its their our your my him them us be have
do will would can could may might shall should must there here also more most less other such only
just very say one since until nearly almost because although though despite"""
FUNCTION_WORDS = frozenset(_FUNCTION_WORDS.split())
_SPORT = re.compile(
    r"\b(scor(?=e[ds]|ing)|coach|season|league|playoff|touchdown|inning|rebound|half-?time|striker"
    r"|goalkeeper|midfielder|quarterback|championship|tournament)"
)


@cache
def dictionary() -> Mapping[str, str]:
    """English words and their lemmas. A name is listed with its capital, or not at all."""
    from simplemma.strategies.dictionaries import DefaultDictionaryFactory

    return DefaultDictionaryFactory().get_dictionary("en")


@lru_cache(maxsize=100_000)
def is_common(word: str) -> bool:
    """Whether it is an ordinary word when lower-cased, as "Bush" is and "Obama" is not."""
    lower = word.lower()
    if lower in FUNCTION_WORDS:
        return True
    if (listed := dictionary().get(lower)) is not None:
        return listed.islower()
    return titles.is_title(lower) or ("-" in lower and all(map(is_common, lower.split("-"))))


@lru_cache(maxsize=100_000)
def is_proper(word: str) -> bool:
    """Whether it is a well-known name, as both "Bush" and "Obama" are."""
    return dictionary().get(word.capitalize(), "")[:1].isupper()


def is_plain(word: str) -> bool:
    """Whether it is an ordinary word and no well-known name."""
    return is_common(word) and not is_proper(word)


@lru_cache(maxsize=100_000)
def lemma(word: str) -> str:
    """In lower case. A word that the dictionary lacks is its own lemma."""
    return dictionary().get(word.lower(), word).lower()


@lru_cache(maxsize=64)
def is_sport(story: str) -> bool:
    """Where it is, a number in brackets after a name is a shirt's, and no age."""
    return len(set(_SPORT.findall(story.lower()))) > 1


def is_title(word: str) -> bool:
    """Whether it is a job title, a rank or an honorific, abbreviated or not."""
    return titles.is_title(word)
