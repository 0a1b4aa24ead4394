"""What a sentence sets beside a name: titles before it, and an age or a role after it."""

import re
from collections.abc import Sequence

from cutline.annotate.numbers import value_of
from cutline.editorial.lexicon import FUNCTION_WORDS, lemma
from cutline.editorial.titles import Title, is_title

POSITION = (
    r"(?:(?:far|front|back|top|bottom|second|third|2nd|3rd|at|on the|from|pictured|seated"
    r"|standing)[ -]){0,3}(?:left|right|cent(?:er|re)|middle|[LRC])\b(?!['’.-]\w)"
)
_ASIDE = rf"(?:,? \(?{POSITION}\)?)?"
_YEARS = r"(\d{1,3}|[a-z]+(?:-[a-z]+)?)"
_AGE_AFTER = re.compile(
    rf"{_ASIDE}(?:(?:, | \()(?:aged? |now |who (?:is|turned) )?| is | aged ){_YEARS}"
    r"(?= years old|\)|[,;.](?!\d)|$| and [A-Z]| (?:of|from|in|on) [A-Z]| (?:this|last) )"
    rf"|(?:,| is) an? {_YEARS}[ -]year[ -]old"
)
_AGE_BEFORE = re.compile(
    rf"(?i:\b{_YEARS}[ -]year[ -]old),? (?:(?!and |of |with )[a-z]+,? ){{0,2}}$"
)
_ROLE = re.compile(
    rf"{_ASIDE}(?:, \d+)?(?P<link>,| is(?= the | an? )) (?P<role>[^,;:()“”\"]{{3,90}}?)"
    r"(?=[,;]|\.?$| and (?:[A-Z]|(?:an?|the|his|her) ))"
)


def titles_before(sentence: str, start: int, end: int, titles: Sequence[Title]) -> list[Title]:
    """Those of the sentence's titles that lead up to the name at `start`."""
    held: list[Title] = []
    for title in (one for one in reversed(titles) if one.end <= start):
        gap = sentence[title.end : held[0].start if held else start]
        is_apposed = gap == ", " and not held and _is_apposed(title, sentence, end)
        if is_apposed or gap in (" ", "-elect ") or (held and gap == " and "):
            held.insert(0, title)
    return held


def role_after(sentence: str, end: int, titles: Sequence[Title]) -> tuple[str, list[Title]]:
    """The role, and the title that it is built on."""
    if not (found := _ROLE.match(sentence, end)):
        return "", []
    start, stop = found.span("role")
    if title := next((one for one in titles if start <= one.start < stop), None):
        lead = re.sub("^(?:an?|the) ", "", sentence[start : title.start])
        is_anothers = re.match(r" [A-Z]", sentence[title.end :])
        is_noun_phrase = FUNCTION_WORDS.isdisjoint(lead.split())
        if is_noun_phrase and not is_anothers and not _opens_with_verb(found["role"]):
            return found["role"], [title]
    return found["role"] if found["link"] == "," and re.match(
        "an? [a-z]", found["role"]
    ) else "", []


def age_beside(sentence: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the number stands."""
    found = _AGE_AFTER.match(sentence, end) or _AGE_BEFORE.search(sentence, 0, start)
    if not found or not (group := found.lastindex):
        return None
    value = value_of(found[group].lower())
    is_ordinal = found[group].endswith(("first", "second", "third", "th"))
    return found.span(group) if value is not None and 0 < value < 120 and not is_ordinal else None


def _opens_with_verb(role: str) -> bool:
    first = role.partition(" ")[0]
    is_noun_phrase = first in ("an", "retired", "founding", "managing", "acting") or is_title(first)
    return first.islower() and lemma(first) != first and not is_noun_phrase


def _is_apposed(title: Title, sentence: str, end: int) -> bool:
    """As in "the prime minister, Ana Reyes, said", and not "As mayor, Reyes said"."""
    is_definite = re.search(r"(?:\b[Tt]he|['’]s) (?:\w+ ){0,2}$", sentence[: title.start])
    return bool(is_definite) and not title.is_plural and sentence[end : end + 1] in ",.("
