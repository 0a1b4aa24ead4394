"""The phrases of a photographer's notes, as subjects and verbs."""

import re
from itertools import pairwise

from cutline.editorial import nouns, verbs
from cutline.editorial.lexicon import FUNCTION_WORDS, lemma
from cutline.editorial.usage import Usage

LONGEST_SUBJECT = 30
_POSTURES = {"seated": "sitting", "sat": "sitting", "stood": "standing", "portrait": "posing"}
_STATES = re.compile(r" (?:out|with|by|about|at|over|for|to|in|on)\b|$")


def predicate(phrase: str, is_plural: bool, usage: Usage, is_verb: bool = False) -> str | None:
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
    elif is_finite or word in ("is", "are") or (is_plural and (word in verbs.USUAL or is_verb)):
        verb = word
    elif verbs.is_past(word):
        is_state = (
            word.endswith(("ed", "en")) and _STATES.match(rest) and lemma(word) not in verbs.USUAL
        )
        verb = f"{verbs.present('be', is_plural)} {word}" if is_state else word
    else:
        return None
    rest = nouns.with_articles(rest, usage, word) if rest.strip(" ,") else ""
    return f"{verb}{'' if rest.startswith(',') else ' '}{rest}".strip()


def clause(phrase: str, usage: Usage) -> tuple[str, str | None]:
    """A phrase that begins with a noun, as its subject and, if it has a verb, its predicate."""
    words = phrase.split()
    for at, (previous, word) in enumerate(pairwise(words[: LONGEST_SUBJECT + 1]), 1):
        word = word.rstrip(",")
        if previous in nouns.DETERMINERS | nouns.PREPOSITIONS or previous.endswith(("'s", "’s")):
            continue
        if word in ("who", "which", "that", "where", "while"):
            break
        subject = " ".join(words[:at]).rstrip(",")
        is_plural = is_several(subject)
        is_usual = word in {verbs.present(stem, is_plural) for stem in verbs.USUAL}
        is_theirs = verbs.is_verb(word) if is_plural else verbs.is_present(word)
        is_usual |= (
            is_theirs
            and word not in FUNCTION_WORDS
            and nouns.is_person(previous)
            and (is_plural or at < len(words) - 1)
        )
        is_usual = is_usual and at < len(words) - (not is_plural) and words[at + 1 :][:1] != ["of"]
        is_usual = is_usual and previous not in verbs.NOUNS_IN_ING
        could_be = is_usual or word in ("is", "are", "has", "have") or word.endswith("ing")
        is_open = subject.count("(") > subject.count(")")
        is_open = is_open or len(re.findall('["“”]', subject)) % 2 == 1
        rest = " ".join(words[at:])
        if could_be and not is_open and (action := predicate(rest, is_plural, usage, is_usual)):
            return nouns.with_articles(subject, usage), action
    return nouns.with_articles(phrase, usage), None


def is_several(subject: str) -> bool:
    opening = re.split(rf" (?:{'|'.join(nouns.PREPOSITIONS)}) ", subject)[0]
    head = nouns.head_of(subject)
    is_name = head[:1].isupper() and " " in opening and not nouns.is_person(head)
    return " and " in opening or (nouns.is_plural(head) and not is_name)


def is_modifier(phrase: str) -> bool:
    """As in "closed signs" and "smiling faces", or a plural that could be a verb: "plants"."""
    first, following = [*phrase.split(), ""][:2]
    is_adjective = first.endswith(("ed", "en")) and verbs.is_past(first)
    is_adjective = is_adjective or first in ("smiling", "cheering", "waiting", "striking")
    is_before_noun = following.islower() and following not in nouns.PREPOSITIONS | nouns.DETERMINERS
    return (is_adjective and is_before_noun) or verbs.is_present(first.lower())


def _second(found: re.Match[str], is_plural: bool) -> str:
    stem = verbs.stem_of(found[2]) if verbs.is_acting(found[2]) else None
    return found[1] + verbs.present(stem, is_plural) if stem else found[0]
