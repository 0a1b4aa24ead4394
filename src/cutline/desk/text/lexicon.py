"""What a dictionary knows of a word: whether it is a name, and a verb's tenses.

That is how a name is told from a sentence's first word, and how notes get the present tense.
"""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from cutline.desk.text.titles import is_title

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
_NOUNS = """hearing morning evening ceiling wedding thing something king ring wing spring string
during clothing housing lightning awning railing screening sibling seedling dumpling pudding icing
training funding flooding scaffolding upcoming ongoing outgoing incoming"""
_VERBS_WITH_AN_OBJECT = frozenset(
    {"building", "meeting", "gathering", "briefing", "landing", "crossing", "sailing", "lighting"}
)
_AFTER_A_MODIFIER = """session facility room group tour day machine lot area site station center
centre point ceremony party class pool boat rod board table hall ground operation company place
booth course lot plant line camp night remarks speech season event"""
NOUNS_IN_ING = frozenset(_NOUNS.split()) | _VERBS_WITH_AN_OBJECT
_WITH_EVENTS = ("leading", "hosting", "chairing", "attending", "giving", "making", "addressing")
_MODIFIED = frozenset(_AFTER_A_MODIFIER.split())
_USUAL = """address applaud arrive attend carry celebrate chant chat cheer climb cross dance deliver
demonstrate discuss display embrace enter examine explain gather give greet hang hold hug inspect
kneel laugh lead lean leave lie lift listen look march meet perform pose pray prepare present
protest queue raise react read receive ride run serve shake show sing sit smile speak stand steer
take talk teach testify visit wait walk watch wave wear welcome work accept announce argue
collect compete confer distribute eat fight pour remove score sell throw unveil"""
USUAL = frozenset(_USUAL.split())
"""Taken for verbs even after a noun, where most words would be nouns themselves."""
_IRREGULAR = {"be": "is", "have": "has", "do": "does", "go": "goes"}
_AUXILIARIES = frozenset({"is", "are", "was", "were", "has", "have", "had", "will", "can"})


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
    return is_title(lower) or ("-" in lower and all(map(is_common, lower.split("-"))))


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


def present(stem: str, is_plural: bool) -> str:
    if is_plural:
        return "are" if stem == "be" else stem
    if re.search(r"[^aeiou]y$", stem):
        return f"{stem[:-1]}ies"
    return _IRREGULAR.get(stem) or stem + ("es" if re.search(r"(?:[sxz]|[cs]h)$", stem) else "s")


def stem_of(participle: str) -> str | None:
    """Of a word in -ing. The dictionary lists many as nouns, so its lemma is not enough."""
    if not (participle.islower() and participle.endswith("ing") and len(participle) > 4):
        return None
    prefix, hyphen, word = participle.rpartition("-")
    bare = word[:-3]
    if not re.search("[aeiouy]", bare):
        return None
    if re.search(r"([bgmnprt])\1$", bare):
        stems = [bare[:-1], bare]
    elif re.search(r"ng$|^be$|[aeo][wxy]$|ck$", bare) and not re.search(r"(?:a|e|lu|ou)ng$", bare):
        stems = [bare]
    else:
        is_short = re.fullmatch(r"(?:[^aeiou]*|qu)[aeiou][^aeiouwxy]|.*(?:v|th)", bare)  # hoping
        stems = [lemma(word), *([f"{bare}e"] if is_short else [bare, f"{bare}e"])]
    known = (one for one in stems if one != word and present(one, False) in dictionary())
    return next((prefix + hyphen + stem for stem in known), None)


def is_acting(word: str, following: str = "") -> bool:
    """Whether a word in -ing says what somebody is doing, as in "a listening tour" it does not."""
    has_object = following not in ("", "of", "in", "on", "at", "and", "for", "after", "to")
    is_noun = word in NOUNS_IN_ING and not (has_object and word in _VERBS_WITH_AN_OBJECT)
    is_noun = is_noun or (following.rstrip(",") in _MODIFIED and word not in _WITH_EVENTS)
    return not is_noun and stem_of(word) is not None


def is_present(word: str) -> bool:
    """Whether it could be a verb with one person as its subject: "speaks", "has"."""
    stem = lemma(word)
    is_inflected = word.islower() and word == present(stem, False)
    return word in _AUXILIARIES or (is_inflected and is_verb(stem))


def is_verb(stem: str) -> bool:
    forms = (f"{stem}ing", f"{stem[:-1]}ing", f"{stem}{stem[-1:]}ing", f"{stem[:-2]}ying")
    return any(form in dictionary() and stem_of(form) == stem for form in forms)


def is_past(word: str) -> bool:
    """Or a past participle."""
    is_changed = word.islower() and is_common(word) and lemma(word) != word
    return is_changed and not word.endswith(("s", "ing", "er", "est")) and is_verb(lemma(word))
