"""The numbers of a sentence, each with what it counts and how exact it claims to be."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile

from cutline.annotate.mentions import TOKEN
from cutline.annotate.numbers import value_of
from cutline.editorial.lexicon import FUNCTION_WORDS, lemma
from cutline.editorial.naming import MONTH, opens

_UNITS = "one|two|three|four|five|six|seven|eight|nine"
_ORDINALS = "first|second|third|(?:four|fif|six|seven|eigh|nin|ten|eleven|twelf|[a-z]+teen)th"
_SCALE = "dozen|hundred|thousand|million|billion|trillion"
_NUMBER = re.compile(
    rf"(?<![\w.,:/])(?<![A-Z]-)(?:(?P<digits>\d+(?:[,.:]\d+)*)(?P<tail>(?:bn|mn|tn|[mk]|st|nd|rd|th)\b|[^\W\d]*)"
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
_SYNONYMS = """person|people|others kilometre|kilometer|km metre|meter|m kilogram|kg|kilo tonne|ton
percent|per|pc foot|ft protester|protestor|demonstrator|marcher worker|employee|staff home|house
child|kid student|pupil soldier|troop"""
_THINGS = {form: forms.split("|")[0] for forms in _SYNONYMS.split() for form in forms.split("|")}
_PEOPLE = """person protester worker student soldier child resident passenger fan supporter migrant
refugee civilian villager tourist visitor spectator mourner runner voter victim man woman"""
PEOPLE = frozenset(_PEOPLE.split())
_FATE = re.compile(
    r"\b(?:(?P<dead>kill(?:s|ed|ing)?|die[sd]?|dead|deaths?|lives)|(?P<missing>missing)"
    r"|(?P<hurt>injur(?:e[sd]|ing)|wound(?:ed|ing)|hurt)|(?P<held>arrest(?:s|ed)?|detained)"
    r"|(?P<moved>evacuated|displaced|homeless)|(?P<saved>rescued))\b"
)
_EITHER_FATE = re.compile(r"(?:killed|dead) or (?:wound|injur)ed|(?:wound|injur)ed or killed")
_DATING = re.compile(rf"(?i)(?:\b(?:in|the|this|since|from|by|its|his|her|{MONTH})|\d,) $")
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
    fate: str = ""
    """What befell those counted, since the dead and the injured are two counts."""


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
    fate = _fate(before[: hedge.start()] if hedge else before, after) if thing[:1] != "(" else ""
    if fate and (not thing or _FATE.fullmatch(thing)):
        thing = "person"
    return Quantity(
        text,
        start,
        end,
        None if value is None else float(value),
        thing,
        (hedge.lastgroup or "") if hedge else "",
        is_ordinal,
        content_of(" ".join(window)) - {thing},
        fate,
    )


def _fate(before: str, after: str) -> str:
    """From the verb just before the number, or else from the rest of its clause."""
    clause = re.split(r"[,;.\d]|\b(?:and|after|in|as|when|while)\b", after)[0]
    verb = _last(re.sub(r"(?: toll)?(?: \w+)? (?:to|at|of) $", "", before))
    found = _FATE.fullmatch(verb) or _FATE.search(" ".join(clause.split()[:4]))
    if found and _EITHER_FATE.search(clause):
        return "dead or hurt"
    return (found.lastgroup or "") if found else ""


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
        is_count = any(map(_is_plural, _noun_phrase(words)[:2])) and not _DATING.search(before)
        if not (is_count or (after[:1] == "-" and words) or _FATE.fullmatch(_last(before))):
            day = re.search(rf"(?:(\d\d?) )?\b({MONTH})\.?(?: (\d\d?))?,? $", before)
            return f"{YEAR} {day[2][:3]}{day[1] or day[3] or ''}" if day else YEAR
    if words[:1] in (["bce"], ["bc"], ["ce"], ["ad"]) and not after.startswith("-"):
        return YEAR
    if words[:2] in (["year", "old"], ["years", "old"]):
        return "year-old"
    if words[:1] == ["square"]:
        return " ".join(map(lemma, words[:2]))
    if words[:1] == ["per"] and words[:2] != ["per", "cent"]:
        return ""
    telling = _noun_phrase(words)
    is_unit = after[:1] == "-" or (telling[:1] and telling[0] in _THINGS)
    counted = telling[:1] if is_unit else [word for word in telling if _is_plural(word)]
    if not counted and telling and _FATE.fullmatch(telling[0]):
        return ""
    has_label = has_label and words[:1] not in (["year"], ["month"], ["day"], ["hour"], ["mile"])
    if not counted and has_label and re.fullmatch(r"[A-Z]\w+\.?", label := _last(before)):
        return f"{LABEL} {label.lower().rstrip('.')}"  # Route 66
    word = lemma(next(iter(counted or telling), ""))
    return _THINGS.get(word, word)


def _noun_phrase(words: list[str]) -> list[str]:
    rest = words[words[:1] in (["other"], ["more"]) :]
    return list(takewhile(lambda word: lemma(word) not in FUNCTION_WORDS, rest))


def _is_plural(word: str) -> bool:
    is_irregular = word in ("people", "men", "women", "children", "feet", "police", "staff", "crew")
    return is_irregular or (word.endswith("s") and lemma(word) not in (word, *FUNCTION_WORDS))
