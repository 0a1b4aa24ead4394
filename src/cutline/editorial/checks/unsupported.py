"""Names that no source holds."""

import re
from collections.abc import Iterator
from itertools import pairwise

from cutline.editorial.checks.findings import Finding
from cutline.editorial.checks.sources import Sources
from cutline.editorial.lexicon import FUNCTION_WORDS, is_common, is_plain, is_title, lemma
from cutline.editorial.naming import (
    SUFFIXES,
    THING_NOUNS,
    Name,
    Reading,
    is_name_like,
    key,
    keys_of,
    read,
)
from cutline.editorial.places import STATES

_PEOPLE_OF = re.compile(r"(?:ians?|ans?|ns?|ese|ish|is?|ic|s|ia|a|e|y|o)$")
_STATE_FORMS = {keys_of(form): list(map(keys_of, forms)) for forms in STATES for form in forms}
_ACTS = re.compile(r"['’]s |, \d| (?:said|is|was|has|[a-z]+[^s]s)\b")


def unsupported_names(reading: Reading, sources: Sources) -> Iterator[Finding]:
    for name in reading.names:
        is_maybe_word = name.is_opening and len(name.keys) == 1 and is_common(name.text)
        if is_maybe_word and not _ACTS.match(reading.text, name.end):
            continue
        if _is_nationality_of_title(name, reading) or _is_abbreviation(name, reading, sources):
            continue
        words = [word for word in name.keys if len(word) > 1 and word not in SUFFIXES]
        is_held = all(_is_held(word, name, sources) for word in words)
        if not words:  # only initials, as in "D-N.Y."
            is_held = _has_phrase(name.keys, sources)
        if not is_held or _is_spliced(words, sources):
            yield Finding(
                "unsupported_name", "note", name.start, name.end, None, _nearest(words, sources)
            )


def _is_held(word: str, name: Name, sources: Sources) -> bool:
    if (
        word in sources.name_keys
        or word in FUNCTION_WORDS - {"he", "she", "you"}
        or (is_title(word) and is_plain(word))
    ):
        return True
    if word in sources.places or lemma(word) in sources.lemmas:
        return is_plain(word) or not is_common(word) or len(name.keys) > 1
    if is_plain(word):
        return name.is_opening and word == name.keys[0] != "he" and len(name.keys) > 1
    stem = _PEOPLE_OF.sub("", word)  # Kenyans, of Kenya
    is_derived = re.search("(?:an|ese|ish|i|ic)s?$|s$", word) or len(name.keys) == 1
    return (
        bool(is_derived)
        and len(stem) > 3
        and any(
            other.startswith(stem) and stem in (other, _PEOPLE_OF.sub("", other))
            for other in sources.name_keys
        )
    )


def _is_spliced(words: list[str], sources: Sources) -> bool:
    """One person's first name on another's surname."""
    for first, last in pairwise(words):
        if is_title(first) or first not in sources.name_keys or last not in sources.places:
            continue
        together = set(sources.places[first]) & set(sources.places[last])
        runs = (run for at in together for run in read(sources.sentences[at]).runs)
        said = [{key(word.text) for word in run} for run in runs]
        is_joined = any({first, last} <= words or words == {first} for words in said)
        is_in_facts = any({first, last} & set(keys_of(fact)) for fact in sources.facts)
        is_noun = last in THING_NOUNS or (is_plain(last) and last.endswith("s"))
        is_noun |= is_plain(first) and not sources.is_person(first)
        if not is_joined and not is_in_facts and not is_noun:
            return True
    return False


def _is_nationality_of_title(name: Name, reading: Reading) -> bool:
    """As in "Chinese Vice Minister Fu", where it is part of the title."""
    is_adjective = re.search(r"(?:an|ese|ish|i|ch)$|^U\.?[SKN]$", name.text)
    return bool(is_adjective) and any(0 < one.start - name.end <= 2 for one in reading.titles)


def _is_abbreviation(name: Name, reading: Reading, sources: Sources) -> bool:
    """Whether a source has the long form of this short one, or the reverse."""
    letters = "".join(name.keys)
    if any(_has_phrase(form, sources) for form in _STATE_FORMS.get(name.keys, ())):
        return True
    if name.text.isupper() and 1 < len(letters) < 7:
        spelt_out = r"\b" + r"(?:\.|\w+ (?:(?:of|and|for|the) )*)".join(letters.upper())
        pattern = re.compile(rf"{spelt_out}|\b{letters.upper()}\b")
        return any(map(pattern.search, sources.sentences))
    initials = "".join(word[0] for word in name.keys)
    return (
        len(initials) > 1
        and name.is_thing
        and (
            sources.capitalised.get(initials, "").isupper() or _has_phrase(tuple(initials), sources)
        )
    )


def _has_phrase(words: tuple[str, ...], sources: Sources) -> bool:
    phrase = f" {' '.join(words)} "
    holding = (sources.sentences[at] for at in sources.holding(words[:1]))
    return any(phrase in f" {' '.join(keys_of(sentence))} " for sentence in holding)


def _nearest(words: list[str], sources: Sources) -> str | None:
    """A sentence with a part of the name, which may be what was meant."""
    parts = [word for word in reversed(words) if is_name_like(word) and word in sources.name_keys]
    return sources.sentences[sources.places[parts[0]][0]] if parts else None
