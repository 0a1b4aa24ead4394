"""The phrases of a photographer's notes, joined into what somebody does."""

import re
from collections.abc import Sequence
from itertools import pairwise

from cutline.editorial import nouns, verbs
from cutline.editorial.lexicon import lemma
from cutline.editorial.naming import MONTH, WEEKDAY
from cutline.editorial.usage import Usage

_POSTURES = {"seated": "sitting", "sat": "sitting", "stood": "standing", "portrait": "posing"}
_STATES = re.compile(r" (?:with|by|about|at|over|for|to|in|on)\b|$")


def predicate(phrase: str, is_plural: bool, usage: Usage) -> str | None:
    """In the present tense, if the phrase begins with a verb."""
    first, rest = re.split(r"(?=[ ,])|$", phrase, maxsplit=1)
    if not first:
        return None
    word = _POSTURES.get(first.lower(), first.lower() if not usage.names_a_thing(first) else first)
    following = "".join(rest.split()[:1])
    is_finite = verbs.is_present(word) and (lemma(word) in verbs.USUAL or not _STATES.match(rest))
    if verbs.is_acting(word, following):
        verb = verbs.present(verbs.stem_of(word) or word, is_plural)
        rest = re.sub(r"^([^,]*? and )(\w+ing)\b", lambda and_: _second(and_, is_plural), rest)
    elif is_finite or word in ("is", "are") or (is_plural and word in verbs.USUAL):
        verb = word
    elif verbs.is_past(word):
        is_state = word.endswith(("ed", "en")) and _STATES.match(rest)
        verb = f"{verbs.present('be', is_plural)} {word}" if is_state else word
    else:
        return None
    rest = nouns.with_articles(rest, usage, word) if rest.strip(" ,") else ""
    return f"{verb}{'' if rest.startswith(',') else ' '}{rest}".strip()


def clause(phrase: str, usage: Usage) -> tuple[str, str | None]:
    """A phrase that begins with a noun, as its subject and, if it has a verb, its predicate."""
    words = phrase.split()
    for at, (previous, word) in enumerate(pairwise(words), 1):
        if previous in nouns.DETERMINERS | nouns.PREPOSITIONS or previous.endswith(("'s", "’s")):
            continue
        if word in ("who", "which", "that", "where", "while"):
            break
        subject = " ".join(words[:at]).rstrip(",")
        is_plural = is_several(subject)
        is_usual = word in {verbs.present(stem, is_plural) for stem in verbs.USUAL}
        is_usual = is_usual and at < len(words) - (not is_plural) and words[at + 1 :][:1] != ["of"]
        is_usual = is_usual and previous not in verbs.NOUNS_IN_ING
        could_be = is_usual or word in ("is", "are", "has", "have") or word.endswith("ing")
        is_open = subject.count("(") > subject.count(")")
        rest = " ".join(words[at:])
        if could_be and not is_open and (action := predicate(rest, is_plural, usage)):
            return nouns.with_articles(subject, usage), action
    return nouns.with_articles(phrase, usage), None


def is_several(subject: str) -> bool:
    opening = re.split(rf" (?:{'|'.join(nouns.PREPOSITIONS)}) ", subject)[0]
    head = nouns.head_of(subject)
    is_name = head[:1].isupper() and " " in opening and not nouns.is_person(head)
    return " and " in opening or (nouns.is_plural(head) and not is_name)


def is_setting(phrase: str, usage: Usage) -> bool:
    """Whether it says only where or when."""
    return phrase.split()[0].lower() in nouns.PREPOSITIONS or _preposition(phrase, usage) != ""


def attached(phrases: Sequence[str], usage: Usage, otherwise: str = ",") -> str:
    """Each with what joins it to the words before. `otherwise` joins a first that is a thing."""
    text = ""
    for phrase in phrases:
        first = phrase.split()[0]
        if first.lower() in nouns.PREPOSITIONS:
            text += f" {nouns.with_articles(phrase[0].lower() + phrase[1:], usage)}"
        elif preposition := _preposition(phrase, usage):
            preposition = "on" if preposition == "during" and " during " in text else preposition
            text += f" {preposition} {nouns.with_articles(phrase, usage, preposition)}"
        else:
            is_noun = not (verbs.is_acting(first) or verbs.is_past(first))
            joint = otherwise if is_noun and not text else ","
            is_said = first.islower() and verbs.is_present(first) and lemma(first) in verbs.USUAL
            spelt = predicate(phrase, False, usage) if is_said else None
            text += f" and {spelt}" if spelt else f"{joint} {_spelt(phrase, usage)}"
    return text


def _spelt(phrase: str, usage: Usage) -> str:
    first, _, rest = phrase.partition(" ")
    if verbs.is_past(first) and rest.split()[:1] and rest.split()[0] in nouns.PREPOSITIONS:
        return f"{first} {nouns.with_articles(rest, usage, first)}"
    return nouns.with_articles(phrase, usage)


def _second(found: re.Match[str], is_plural: bool) -> str:
    stem = verbs.stem_of(found[2]) if verbs.is_acting(found[2]) else None
    return found[1] + verbs.present(stem, is_plural) if stem else found[0]


def _preposition(phrase: str, usage: Usage) -> str:
    """The one that a time, an event or a place takes."""
    head = nouns.head_of(phrase)
    if re.fullmatch(rf"(?:a )?{WEEKDAY}\b.*|{MONTH}\.? \d\d?\b.*|\d\d? {MONTH}\b.*", phrase):
        return "on"
    if re.fullmatch(rf"{MONTH}(?: \d{{4}})?|(?:19|20)\d\d", phrase):
        return "in"
    first, following = [*phrase.split(), ""][:2]
    if verbs.is_acting(first, following) or clause(phrase, usage)[1]:
        return ""
    if head.lower() in nouns.EVENTS or lemma(head) in nouns.EVENTS:
        return "during" if head.islower() else "at"
    if head in ("weather", "rain", "snow", "fog", "heat"):
        return "in"
    if (
        phrase[0].isupper()
        and head[:1].isupper()
        and not usage.people_called(head)
        and not nouns.is_person(head)
    ):
        return "in" if usage.is_a_region(phrase) else "at"
    return "at" * (head.lower() in nouns.PLACES)
