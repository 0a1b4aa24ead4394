"""The value of an English number, in digits, words or both."""

import re
from decimal import Decimal

_CARDINALS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth "
    "fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {
    **{word: value for value, word in enumerate(_CARDINALS.split())},
    **{word: value for value, word in enumerate(_ORDINALS.split(), 1)},
    **{word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)},
}
_SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3}
_SCALES |= {"million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "tn": 10**12}
_DIGITS = re.compile(rf"((?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d+)?)({'|'.join(_SUFFIXES)})?", re.I)


def is_one(text: str) -> bool:
    """Whether all of `text` spells a single number, however vague, as "thousands" is."""
    return text.removesuffix("s") in _SCALES or value_of(text) is not None


def value_of(text: str) -> Decimal | None:
    first, *rest = re.split(r"[\s-]", text)
    if digits := _DIGITS.fullmatch(first):
        value = Decimal(digits[1].replace(",", "")) * _SUFFIXES.get((digits[2] or "").lower(), 1)
    elif first in _WORDS or first in _SCALES:
        value = Decimal((_WORDS | _SCALES)[first])
    else:
        return None
    if rest and first in _TENS.split() and 0 < _WORDS.get(rest[0], 0) < 10:
        value += _WORDS[rest.pop(0)]
    for word in rest:
        if word not in _SCALES:
            return None
        value *= _SCALES[word]
    return value
