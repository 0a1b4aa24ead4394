"""What the notes' asides do to names: a correction changes one, and a restriction forbids it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cutline.desk.notes.sorting import HeldBack
from cutline.desk.notes.usage import Usage
from cutline.desk.text.lexicon import FUNCTION_WORDS, is_common, is_plain
from cutline.desk.text.names import Name, is_name_like, keys_of, read
from cutline.desk.text.people import could_be_person, years
from cutline.desk.text.titles import is_title
from cutline.metrics.mentions import TOKEN

_YOUNG = "child|children|kids?|boys?|girls?|sons?|daughters?|bab(?:y|ies)|minors?|teen\\w*|pupils?"
CHILD = re.compile(rf"(?i)\b(?:{_YOUNG}|grand(?:son|daughter)|niece|nephew),? $")
"""Just before a name."""
ADULT = 18
_ON_NAMES = re.compile(
    r"(?i)nam(?:e|ing)|\bids?\b|identif|anon|initial|pseudonym|alias|call (?:her|him)|mention"
    r"|(?:leave|left|keep)\b.* (?:out|off)|order|section|\bs ?\d\d|injunction|suppress|restriction"
)
_AGAINST_NAMING = re.compile(
    r"(?i)(?:\bno|not|n['’]?t|never|without|drop|omit|remove|lose)\b"
    r"(?! (?:get|got|know|have|catch|sure))"
    r"(?: [\w'’]+){0,4} (?:\w*nam(?:e[sd]?|ing)|id(?:['’]?d)?|identif\w+)\b"
)
_NO_PERSON = re.compile(r"\b(?:in|at|outside|near|the) $")
_NAME = r"[^\W\d_][\w'’.-]*"
_CORRECTION = re.compile(
    rf"(?i)(?P<right>(?:{_NAME} ){{0,2}}{_NAME})[,(]? \(?not (?P<wrong>(?:{_NAME} ?){{1,3}})"
    rf"|\bnot (?P<old>(?:{_NAME} ??){{1,3}}?)[,;]? (?:but|it['’]?s|it is) "
    rf"(?P<new>(?:{_NAME} ?){{1,3}})"
)
_LEADS_IN = FUNCTION_WORDS | {"is", "it's", "it’s", "thats", "that's", "sorry", "correction"}


def corrected(
    text: str, listed: Sequence[str], asides: Sequence[HeldBack], usage: Usage
) -> tuple[str, list[str]]:
    """The notes and the list of people, after remarks such as "this is Ana Reyes, not Lind"."""
    names = list(listed)
    for found in (found for aside in asides for found in _CORRECTION.finditer(aside.text)):
        right = (found["right"] or found["new"]).rstrip(". ").split()
        cut = max((n + 1 for n, word in enumerate(right) if word.lower() in _LEADS_IN), default=0)
        right = [word for word in right[cut:] if is_name_like(word) or word.istitle()]
        wrong = (found["wrong"] or found["old"]).rstrip(". ").split()
        while wrong[1:] and not _has(" ".join([text, *names]), " ".join(wrong)):
            wrong.pop()
        if not (right and (is_name_like(wrong[0]) or wrong[0].istitle())):
            continue
        name = " ".join(
            word if word[1:].islower() and word[0].isupper() else word.title() for word in right
        )
        # A fuller name is another person's, so the old first name and title go too.
        is_another = len(right) > len(wrong) or bool(usage.people_called(name))
        old = r"(?:[A-Z][\w.]* )*" * is_another + rf"(?i:\b{re.escape(' '.join(wrong))}\b)"
        is_there = any(re.search(old, one) for one in (text, *names))
        text, *names = (re.sub(old, name, one) for one in (text, *names))
        names += [name] * (len(right) > 1 and not is_there and not _has(text, name))
    return text, names


@dataclass(frozen=True)
class Restriction:
    """The names that may be used nowhere."""

    names: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    """Others' names, which may share a surname with those."""
    children: tuple[str, ...] = ()
    is_open: bool = False
    """It is not known who is meant, so any of the story's people may be."""

    def found_in(self, text: str) -> list[re.Match[str]]:
        """Each run of words from a forbidden name, outside the names that are allowed."""
        for name in self.allowed:
            text = re.sub(re.escape(name), lambda found: "_" * len(found[0]), text, flags=re.I)
        words = {word for name in self.names for word in TOKEN.findall(name) if len(word) > 1}
        # "Young" is a name, and "young" is not.
        word = "|".join(w if is_common(w) else f"(?i:{w})" for w in map(re.escape, sorted(words)))
        return (
            list(re.finditer(rf"(?:[A-Z]\. )?\b(?:{word})(?: (?:{word}))*\b", text))
            if words
            else []
        )

    def covers(self, text: str) -> bool:
        return bool(self.found_in(text))

    def anonymised(self, text: str) -> str:
        for found in reversed(self.found_in(text)):
            before = text[: found.start()]
            is_young = any(found[0] in name for name in self.children)
            word = "".join(before.split()[-1:]).rstrip(",")
            is_a_noun = re.fullmatch(r"[a-z]+(?<!ing)(?<!s)", word) and word not in FUNCTION_WORDS
            is_described = is_a_noun or is_title(word)  # as "daughter" or "nurse" does
            stand_in = "a child" if is_young else "a person"
            text = (before.rstrip(", ") if is_described else before + stand_in) + text[
                found.end() :
            ]
        return text


def restriction_in(
    asides: Sequence[HeldBack], text: str, listed: Sequence[str], usage: Usage
) -> Restriction:
    """Where it cannot be told who is meant, everybody is."""
    said = " ".join(
        one.text
        for one in asides
        if (_ON_NAMES if one.kind == "restriction" else _AGAINST_NAMING).search(one.text)
    )
    if not said:
        return Restriction()
    noted = [name for name in read(text).names if _may_be_somebody(name, text)]
    strange = [word for word in TOKEN.findall(text) if word.islower() and not is_common(word)]
    everybody = [*(name.text for name in noted), *listed, *strange]
    known = [one.name for one in usage.people]
    young = [n.text for n in noted if (years(n) or ADULT) < ADULT or CHILD.search(text[: n.start])]
    young += [one.name for one in usage.people if (one.age or ADULT) < ADULT]
    spelt = usage.spelt_out(said)
    spoken = [name.text for name in read(spelt).names if could_be_person(name)]
    spoken = [name for name in spoken if not all(map(is_plain, name.split()))]
    meant = _sharing(spoken, [*everybody, *known])
    if meant or any(" " in name and name in said and not name.isupper() for name in spoken):
        meant, is_open = [*meant, *spoken], False
    elif young and re.search(rf"(?i)\b(?:{_YOUNG})\b", said):
        adults = [name.text for name in noted if name.text not in young]
        meant = [*young, *strange, *(name for name in listed if not _sharing([name], adults))]
        is_open = False
    else:
        meant, is_open = [*everybody, *spoken], True
    meant += _sharing(meant, [*listed, *known])
    allowed = {name for name in (*everybody, *known) if " " in name and name not in meant}
    return Restriction(tuple(dict.fromkeys(meant)), tuple(sorted(allowed)), tuple(young), is_open)


def _may_be_somebody(name: Name, text: str) -> bool:
    is_a_nationality = re.fullmatch(r"\w{4,}(?:ian|ish|ese)", name.text) and not years(name)
    return could_be_person(name) and not (is_a_nationality or _NO_PERSON.search(text[: name.start]))


def _sharing(names: Sequence[str], others: Sequence[str]) -> list[str]:
    """Those others of which one of the names is the whole or a part."""
    parts = [set(keys_of(name)) for name in names]
    return [
        one for one in others if any(p <= {*keys_of(one)} or p >= {*keys_of(one)} for p in parts)
    ]


def _has(text: str, words: str) -> bool:
    return bool(re.search(rf"(?i)\b{re.escape(words)}\b", text))
