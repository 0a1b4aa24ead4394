"""Names that the sources spell differently, or do not hold."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from rapidfuzz import process
from rapidfuzz.distance import OSA

from cutline.desk.checks.problems import Finding
from cutline.desk.checks.sources import Sentence, Sources, sources_of, spelling
from cutline.desk.style import STATES
from cutline.desk.text.lexicon import FUNCTION_WORDS, is_common, is_plain, is_proper, lemma
from cutline.desk.text.names import (
    MONTH,
    SUFFIXES,
    THING_NOUNS,
    WEEKDAY,
    Name,
    Reading,
    Word,
    is_name_like,
    key,
    keys_of,
    opens,
    read,
)
from cutline.desk.text.titles import is_title

_NEVER_MISSPELT = re.compile(rf".|[IVXL]+|[JS]n?r|{WEEKDAY}|Mon|Tues?|Wed|Thu|Fri|Sat|BCE?|CE|AD")
_DATED = re.compile(rf"{MONTH}\.? \d")
_SUBJECT = re.compile(r"['’]s |, (?:\d|an? |who |left|right)| (?:said|is|was|has|\w+[^s]s|\w+ed)\b")
_REGIONAL = re.compile(r"(?<=\w\w)(?:ou?r|re|er|[cs]e|mme|m)$|[sz](?=ation|e[drs]?$)")
_PEOPLE_OF = re.compile(r"(?:ians?|ans?|ns?|ese|ish|is?|ic|s|ia|a|e|y|o)$")
_STATE_FORMS = {keys_of(form): list(map(keys_of, forms)) for forms in STATES for form in forms}
_ACTS = re.compile(r"['’]s |, \d| (?:said|is|was|has|[a-z]+[^s]s)\b")


def misspelt_names(sentence: Sentence) -> Iterator[Finding]:
    return _misspellings(sentence.reading, sentence.independent)


def names_spelt_two_ways(sentence: Sentence) -> Iterator[Finding]:
    """The photographer spells it one way, and the story another."""
    if sentence.independent.facts:
        for finding in _misspellings(sentence.reading, sources_of(sentence.independent.story, ())):
            yield replace(finding, severity="note")


def _misspellings(reading: Reading, sources: Sources) -> Iterator[Finding]:
    """One finding a name, however many of its words are wrong."""
    for run in reading.runs:
        mended = {
            word: found
            for at, word in enumerate(run)
            if (found := _correction(run, at, reading, sources))
        }
        while mended:
            first = next(iter(mended))
            names = (one for one in reading.names if one.start <= first.start < one.end)
            whole = next(names, first)
            text, evidence = whole.text, mended[first][1]
            for word in reversed([one for one in mended if one.end <= whole.end]):
                right = mended.pop(word)[0]
                right = right.upper() if word.text.isupper() and len(word.text) > 3 else right
                text = text[: word.start - whole.start] + right + text[word.end - whole.start :]
            yield Finding("misspelt_name", "error", whole.start, whole.end, text, evidence)


def _correction(
    run: Sequence[Word], at: int, reading: Reading, sources: Sources
) -> tuple[str, str] | None:
    """The right spelling, and a sentence that has it."""
    word, spelt = run[at].text, spelling(run[at].text)
    is_in_title = any(one.start <= run[at].start < one.end for one in reading.titles)
    is_month = _DATED.match(reading.text, run[at].start)
    is_particle = word.islower() and reading.text[run[at].start - 1] != "-"
    if _NEVER_MISSPELT.fullmatch(word) or is_in_title or is_particle or is_month:
        return None
    if at and spelt in THING_NOUNS and is_plain(run[at - 1].text):
        return None  # National Park
    is_held = spelt in sources.capitalised
    if is_held and len(run) == 1:
        return None
    ranked = []
    for distance, right in _near(word, sources):
        is_beside_it = any(spelling(other.text) == right for other in run)
        is_noun = at < len(run) - 1 and is_plain(word) and lemma(word) == lemma(right)
        if is_beside_it or is_noun or (right == f"{spelt}s" and _is_plural(right, sources)):
            continue
        for other, place, sentence in sources.runs_with(right):
            anchors = _anchors(run, at, other, place)
            if is_held:
                is_slip = distance < 2 and _is_another_persons(run, at, anchors, sources)
            elif distance == 2:
                is_slip = any(map(is_name_like, anchors)) and not _is_listed(word)
            elif anchors or not distance:
                is_slip = _is_slip_in_company(run[at], right, reading, sources)
            else:
                is_slip = (
                    _is_named(other[place], sentence)
                    and not _is_somebody_else(run, at, right, sources)
                    and _is_slip_alone(run[at], len(run), right, reading, sources)
                )
            if is_slip:
                count = len(sources.places[key(right)])
                ranked.append(((not anchors, distance, -count), right, sentence))
    if not ranked:
        return None
    _, right, sentence = min(ranked, key=lambda one: one[0])
    written = sources.capitalised[right]
    if word.islower():
        return written.lower(), sentence
    return written.capitalize() if written.isupper() and word.istitle() else written, sentence


def _near(word: str, sources: Sources) -> Iterator[tuple[int, str]]:
    most = 2 if len(word) > 5 else 1
    keys = list(sources.name_keys)
    for near, distance, _ in process.extract(
        key(word), keys, scorer=OSA.distance, score_cutoff=most, limit=None
    ):
        for right in sources.name_keys[near]:
            # Wires drop accents, so a caption that has them is not wrong.
            is_plainer = not distance and right.isascii()
            is_name = not _NEVER_MISSPELT.fullmatch(sources.capitalised[right])
            if is_name and right != spelling(word) and not is_plainer:
                yield int(distance), right


def _sides(run: Sequence[Word], at: int) -> tuple[list[str], list[str]]:
    """The keys on each side, nearest first, without initials."""
    before = [key(word.text) for word in reversed(run[:at]) if len(word.text) > 1]
    return before, [key(word.text) for word in run[at + 1 :] if len(word.text) > 1]


def _anchors(run: Sequence[Word], at: int, other: Sequence[Word], place: int) -> list[str]:
    """The neighbours that the word has in both the caption and the source."""
    sides = zip(_sides(run, at), _sides(other, place), strict=True)
    return [ours[0] for ours, theirs in sides if ours and ours[0] in theirs[:2]]


def _is_another_persons(run: Sequence[Word], at: int, anchors: list[str], sources: Sources) -> bool:
    """As "Jon" is in "Jon Reyes", where the story has John Reyes and Jon Baker."""
    if not any(map(sources.is_person, anchors)):
        return False
    return all(
        len(other) > 1 and not _anchors(run, at, other, place)
        for other, place, _ in sources.runs_with(spelling(run[at].text))
    ) and not any(key(run[at].text) in key(fact) for fact in sources.facts)


def _is_slip_in_company(word: Word, right: str, reading: Reading, sources: Sources) -> bool:
    """The rest of the name matches, so the word is wrong unless it is a fair variant."""
    spelt = spelling(word.text)
    if key(spelt) == key(right):
        return not is_plain(spelt)
    is_variant = _is_derived(*sorted((spelt, right), key=len)) or (
        is_common(right) and _REGIONAL.sub("", spelt) == _REGIONAL.sub("", right)
    )
    if not _is_listed(spelt) and not _is_derived(right, spelt):
        return True
    is_ordinary = is_plain(spelt) and is_plain(right) and opens(reading.text, word.start)
    return not (is_variant or is_ordinary) or sources.is_person(key(right))


def _is_slip_alone(word: Word, words: int, right: str, reading: Reading, sources: Sources) -> bool:
    """Only the word's own look can tell, so a real word or name gets the benefit of the doubt."""
    spelt = spelling(word.text)
    is_short = min(len(spelt), len(right)) < 3 or max(len(spelt), len(right)) < 4
    if _is_derived(right, spelt) or re.fullmatch(MONTH, word.text):
        return False
    if word.text.isupper() and sources.capitalised[right].isupper():
        return sorted(spelt) == sorted(right) and len(right) > 3  # CAFTA is no slip for NAFTA
    is_person = sources.is_person(key(right))
    is_whole_name = is_person or (is_proper(right) and lemma(right) == right)
    if _is_derived(spelt, right) and (_is_listed(spelt) or not is_whole_name):
        return False
    is_in_longer_name = all(
        at < len(run) - 1 and key(run[-1].text) in THING_NOUNS
        for run, at, _ in sources.runs_with(right)
    )
    if words == 1 and is_in_longer_name and _SUBJECT.match(reading.text, word.end):
        return False  # Avalos is no slip for Avalon Boulevard
    if not _is_listed(spelt):
        if is_short or spelt in sources.places:
            return is_person
        return is_person or not is_plain(right) or spelt[0] == right[0]
    if is_common(spelt) and opens(reading.text, word.start):
        is_subject = words == 1 and _SUBJECT.match(reading.text, word.end)
        if not is_subject or spelt in sources.places or is_short:
            return False
    if is_person:
        is_called_so = any(at == len(run) - 1 for run, at, _ in sources.runs_with(right))
        if is_proper(spelt):
            return is_called_so and words == 1
        return spelt not in sources.places and (words == 1 or not is_short)
    # Iran is no slip for Iraq, but "Dever" is for Denver, whatever else it may mean.
    is_word = is_proper(spelt) or spelt in sources.places or is_plain(right)
    return words == 1 and not is_word and not is_short


def _is_somebody_else(run: Sequence[Word], at: int, right: str, sources: Sources) -> bool:
    """Jane Larsen is not Tom Larson misspelt."""
    others = [_sides(other, place) for other, place, _ in sources.runs_with(right)]
    for side, ours in enumerate(_sides(run, at)):
        if not ours or is_title(ours[0]):
            continue
        is_new = is_name_like(ours[0]) and ours[0] not in sources.places
        if is_new and len(right) < 8:
            return True
        theirs = [one[side][0] for one in others if one[side] and is_name_like(one[side][0])]
        differs = theirs and all(OSA.distance(ours[0], word) > 1 for word in theirs)
        if differs and (is_name_like(ours[0]) or _is_listed(run[at].text)):
            return True
    return False


def _is_plural(spelt: str, sources: Sources) -> bool:
    """As "the Rockefellers" is, and "Serena Williams" is not."""
    return not (is_proper(spelt) and lemma(spelt) == spelt) and all(
        re.search(r"(?i)\b(?:the|its) $", sentence[: run[0].start]) and at == len(run) - 1
        for run, at, sentence in sources.runs_with(spelt)
    )


def _is_named(word: Word, sentence: str) -> bool:
    is_in_name = any(name.start <= word.start < name.end for name in read(sentence).names)
    return is_in_name or not opens(sentence, word.start)


def _is_listed(word: str) -> bool:
    return is_common(word) or is_proper(word)


def _is_derived(stem: str, word: str) -> bool:
    """A plural, or a people named after its land."""
    is_people = (word == f"{stem}n" and stem[-1] in "aeio") or (
        word == f"{stem}i" and is_proper(word)
    )
    return word == f"{stem}s" or is_people


def unsupported_names(sentence: Sentence) -> Iterator[Finding]:
    reading, sources = sentence.reading, sentence.sources
    for name in reading.names:
        is_maybe_word = name.is_opening and len(name.keys) == 1 and is_common(name.text)
        if is_maybe_word and not _ACTS.match(reading.text, name.end):
            continue
        if _is_nationality_of_title(name, reading) or _is_abbreviation(name, sources):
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
    if not is_derived or len(stem) < 4:
        return False
    alike = (other for other in sources.name_keys if other.startswith(stem))
    return any(stem in (other, _PEOPLE_OF.sub("", other)) for other in alike)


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


def _is_abbreviation(name: Name, sources: Sources) -> bool:
    """Whether a source has the long form of this short one, or the reverse."""
    letters = "".join(name.keys)
    if any(_has_phrase(form, sources) for form in _STATE_FORMS.get(name.keys, ())):
        return True
    if name.text.isupper() and 1 < len(letters) < 7:
        spelt_out = r"\b" + r"(?:\.|\w+ (?:(?:of|and|for|the) )*)".join(letters.upper())
        pattern = re.compile(rf"{spelt_out}|\b{letters.upper()}\b")
        return any(map(pattern.search, sources.sentences))
    initials = "".join(word[0] for word in name.keys)
    if len(initials) < 2 or not name.is_thing:
        return False
    return sources.capitalised.get(initials, "").isupper() or _has_phrase(tuple(initials), sources)


def _has_phrase(words: tuple[str, ...], sources: Sources) -> bool:
    phrase = f" {' '.join(words)} "
    holding = (sources.sentences[at] for at in sources.holding(words[:1]))
    return any(phrase in f" {' '.join(keys_of(sentence))} " for sentence in holding)


def _nearest(words: list[str], sources: Sources) -> str | None:
    """A sentence with a part of the name, which may be what was meant."""
    parts = [word for word in reversed(words) if is_name_like(word) and word in sources.name_keys]
    return sources.sentences[sources.places[parts[0]][0]] if parts else None
