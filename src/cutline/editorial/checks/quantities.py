"""The numbers of a sentence, each with what it counts and how exact it claims to be."""

import re
from dataclasses import dataclass
from functools import lru_cache

from cutline.annotate.mentions import TOKEN
from cutline.annotate.numbers import value_of
from cutline.editorial.lexicon import FUNCTION_WORDS, lemma
from cutline.editorial.naming import MONTH, opens

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_ORDINALS = "first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]+teen)th"
_SCALE = "dozen|hundred|thousand|million|billion|trillion"
_NUMBER = re.compile(
    rf"(?<![\w.,:/])(?:(?P<digits>\d+(?:[,.:]\d+)*)(?P<tail>(?:bn|mn|tn|[mk]|st|nd|rd|th)\b|[^\W\d]*)"
    rf"|(?i:(?:twen|thir|for|fif|six|seven|eigh|nine)ty(?:[ -](?:{_UNITS}|{_ORDINALS}))?"
    rf"|[a-z]+teen|{_UNITS}|ten|eleven|twelve|{_ORDINALS}|{_SCALE})\b)(?:[ -](?:{_SCALE})\b)*"
)
_HEDGE = re.compile(
    r"\b(?:(?P<above>more than|over|at least|upwards? of|above|exceed\w*)"
    r"|(?P<below>less than|fewer than|under|up to|at most|as many as|as much as|below)"
    r"|(?P<about>about|around|some|roughly|approximately|estimated|nearly|almost|close to|circa"
    r"|ca?\.)) (?:an? )?\S?$",
    re.I,
)
_CURRENCIES = {"$": "dollar", "£": "pound", "€": "euro", "¥": "yen", "₹": "rupee"}
_SYNONYMS = """person|people kilometre|kilometer|km metre|meter|m kilogram|kg|kilo tonne|ton
percent|per|pc foot|ft protester|protestor|demonstrator|marcher worker|employee|staff home|house
child|kid student|pupil soldier|troop"""
_THINGS = {form: forms.split("|")[0] for forms in _SYNONYMS.split() for form in forms.split("|")}
_PHRASE = re.compile(r"(?:[ -][^\W\d_]+){1,3}")
YEAR, DAY, LABEL = "(year)", "(day of)", "(number of)"


@dataclass(frozen=True)
class Quantity:
    text: str
    start: int
    end: int
    value: float | None
    thing: str
    """What is counted, as a lemma. Empty if the sentence does not say."""
    hedge: str
    """`above`, `below`, `about`, or empty."""
    is_ordinal: bool
    near: frozenset[str]
    """The lemmas of the telling words on either side."""


@lru_cache(maxsize=20_000)
def content_of(text: str) -> frozenset[str]:
    words = (lemma(word) for word in TOKEN.findall(text) if len(word) > 1 and word[0].isalpha())
    return frozenset(_THINGS.get(word, word) for word in words if word not in FUNCTION_WORDS)


@lru_cache(maxsize=20_000)
def quantities_in(sentence: str) -> tuple[Quantity, ...]:
    found = (_quantity(match, sentence) for match in _NUMBER.finditer(sentence))
    return tuple(filter(None, found))


def _quantity(match: re.Match[str], sentence: str) -> Quantity | None:
    (start, end), tail = match.span(), match["tail"] or ""
    before = sentence[max(0, start - 60) : start]
    is_ordinal = bool(re.search(rf"(?i)(?:\d(?:st|nd|rd|th)|{_ORDINALS})$", match[0]))
    if not match["digits"] and not match[0].islower() and not opens(sentence, start):
        return None  # Air Force One
    is_scaled = tail in ("bn", "mn", "tn", "k") or (tail == "m" and before[-1:] in _CURRENCIES)
    if tail and not is_scaled and tail.lower() not in _THINGS and not is_ordinal:
        return Quantity(match[0], start, end, None, "", "", False, frozenset())  # 1960s, 18F
    if tail.lower() in _THINGS and not is_scaled:
        end = match.end("digits")
    text = sentence[start:end]
    value = value_of(match["digits"] if is_ordinal and tail else text.lower())
    if value is None and not match["digits"]:
        return None
    after = sentence[end : end + 60]
    hedge = _HEDGE.search(before)
    window = [*before.split()[-4:], *after.split()[:5]]
    thing = _thing(
        text, before, after, has_label=not opens(sentence, start - len(_last(before)) - 1)
    )
    return Quantity(
        text,
        start,
        end,
        None if value is None else float(value),
        thing,
        (hedge.lastgroup or "") if hedge else "",
        is_ordinal,
        content_of(" ".join(window)) - {thing},
    )


def _last(text: str) -> str:
    return "".join(text.split()[-1:])


def _thing(number: str, before: str, after: str, *, has_label: bool) -> str:
    if before[-1:] in _CURRENCIES:
        return _CURRENCIES[before[-1]]
    if after.lstrip().startswith("%"):
        return "percent"
    if re.fullmatch(r"\d\d?(?:st|nd|rd|th)?", number):
        month = re.search(rf"\b({MONTH})\.? $", before) or re.match(rf" (?:of )?({MONTH})\b", after)
        if month:
            return f"{DAY} {month[1][:3]}"
    phrase = _PHRASE.match(f" {after}" if after[:1].isalpha() else after)
    words = re.findall(r"\w+", phrase[0].lower()) if phrase else []
    if re.fullmatch(r"1\d{3}|20\d\d", number):
        is_count = words and _is_plural(words[0]) and not re.search(r"(?i)\b(?:in|the) $", before)
        if not is_count:
            return YEAR
    if words[:2] in (["year", "old"], ["years", "old"]):
        return "year-old"
    if words[:1] == ["per"] and words[:2] != ["per", "cent"]:
        return ""
    telling = []
    for word in words:
        if word in FUNCTION_WORDS and (telling or word not in ("other", "more")):
            break
        telling += [word] * (word not in FUNCTION_WORDS)
    is_unit = after[:1] == "-" or (telling[:1] and telling[0] in _THINGS)
    counted = telling[:1] if is_unit else [word for word in telling if _is_plural(word)]
    if not counted and has_label and re.fullmatch(r"[A-Z]\w+\.?", label := _last(before)):
        return f"{LABEL} {label.lower().rstrip('.')}"  # Route 66
    word = lemma(next(iter(counted or telling), ""))
    return _THINGS.get(word, word)


def _is_plural(word: str) -> bool:
    is_irregular = word in ("people", "men", "women", "children", "feet", "police", "staff", "crew")
    return is_irregular or (word.endswith("s") and lemma(word) not in (word, *FUNCTION_WORDS))
