"""Verbs in notes and descriptions, and their present tense, in which captions are written."""

import re

from cutline.editorial.lexicon import dictionary, is_common, lemma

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
