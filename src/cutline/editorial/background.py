"""A caption's second sentence: one from the story that can stand alone beside this photo."""

import re
from collections.abc import Iterable

from cutline.annotate.mentions import TOKEN
from cutline.conditions.clauses import trimmed
from cutline.editorial import nouns, verbs
from cutline.editorial.lead import Lead
from cutline.editorial.lexicon import FUNCTION_WORDS, lemma
from cutline.editorial.naming import keys_of, read
from cutline.editorial.pictured import completed
from cutline.editorial.roles import Pictured
from cutline.editorial.usage import Usage
from cutline.importers.archives import furniture

LONGEST, SHORTEST = 32, 6
SHARED_WORDS = 2
TRIED = 12
"""Of the ranked sentences. One further down is less likely to be about the photo than none."""
_LEANS_ON_ANOTHER = re.compile(
    r"(?:He|She|They|It|His|Her|Their|Its|This|That|These|Those|Such|But|And|Or|So|Yet|Still|Then"
    r"|Also|However|Instead|Meanwhile|Now|There|Here|Others?|Another|Both|Each|Some|Most|Many|Even"
    r"|For (?:example|instance)|In (?:addition|fact|contrast)|As a result|Later|Finally|Next|If)\b"
    r"|(?:Additionally|Unfortunately|Furthermore|Moreover|Similarly|After \d)\b"
    r"|[^,]*\b(?:also|too|either|such|this|these|those)\b|.*, (?:s?he|they) (?:said|says|added)\b"
)
_PRONOUN = re.compile(r"\b(?:s?he|his|her|him)\b")
_NOT_FOR_A_CAPTION = re.compile(
    r"""["“”?!:\[\]|*_<>{}=@]|https?:|www\.|\b(?:I|[Ww]e|us|[Oo]ur|[Mm]y|me|[Yy]our?)\b"""
    r"|(?i:\b(?:yesterday|today|tonight|tomorrow|(?:last|next|this) (?:night|week|month)"
    r"|did the same|ago|below|above"
    r"|click|check out|here|please|figure \d)\b)"
)


def background(ranked: Iterable[str], lead: Lead, usage: Usage, most_words: int) -> str:
    """One about the people pictured, else about what the lead says, else the story's first."""
    usable = [
        (number, sentence)
        for number, text in enumerate(ranked)
        if (sentence := _usable(text, lead, usage, min(most_words, LONGEST)))
    ]
    surnames = {keys_of(one.name)[-1:] for one in lead.people if not _is_namesake(one, usage)}
    about_them = [one for _, one in usable if surnames & {(key,) for key in keys_of(one)}]
    topic = _content(lead.sentence)
    near = [
        one
        for number, one in usable
        if number < TRIED and len(topic & _content(one)) >= SHARED_WORDS
    ]
    opening = (_usable(text, lead, usage, min(most_words, LONGEST)) for text in usage.opening)
    near = [one for one in (*near, *opening) if one and not _is_about_another(one, usage)]
    return next(iter(about_them + near), "")


def _is_namesake(person: Pictured, usage: Usage) -> bool:
    """Whether what the story says under this surname may be of somebody else."""
    bearers = usage.people_called(person.name.rpartition(" ")[2])
    return bool(person.rivals or (bearers and not usage.people_called(person.name)))


def _usable(text: str, lead: Lead, usage: Usage, most_words: int) -> str | None:
    text = " ".join(text.split())
    sentence = _as_second_mention(text[furniture.opening(text) :], lead)
    sentence = trimmed(completed(sentence, usage, list(lead.people)), most_words)
    words = TOKEN.findall(sentence)
    is_whole = sentence[:1].isupper() and sentence.endswith(".") and any(map(_is_finite, words))
    if not is_whole or not SHORTEST <= len(sentence.split()) <= most_words:
        return None
    if _LEANS_ON_ANOTHER.match(sentence) or _NOT_FOR_A_CAPTION.search(sentence):
        return None
    if pronoun := _PRONOUN.search(sentence):
        # It must be plain whom that means: the one person pictured, who is named before it.
        named = [name for name in read(sentence).names if usage.people_called(name.text)]
        is_mixed = re.search(r"\b(?:he|his|him)\b", sentence) and re.search(
            r"\b(?:she|her)\b", sentence
        )
        if len(named) != 1 or named[0].start > pronoun.start() or is_mixed:
            return None
    content = _content(sentence)
    return sentence if len(content - _content(lead.sentence)) > len(content) / 2 else None


def _as_second_mention(sentence: str, lead: Lead) -> str:
    """The lead has given their full names, titles and roles."""
    for person in lead.people:
        surname = re.sub(r",? (?:[JS]r\.?|I+)$", "", person.name).rpartition(" ")[2]
        is_shared = sum(surname in other.name.split() for other in lead.people) > 1
        name = next((one for one in read(sentence).names if one.text == person.name), None)
        if not name or is_shared:
            continue
        titles = [one for one in name.titles if one.end <= name.start and one.text != "miss"]
        start = min([name.start, *(one.start for one in titles)])
        before, after = sentence[:start], sentence[name.end :]
        before = before.removesuffix("The ") if start < name.start else before
        if start < name.start and not _ends_before_a_title(before):
            continue
        if name.role and (person.role or person.title) and not before:
            after = after.replace(f", {name.role},", "", after.count(", ") == 2)
        sentence = before + surname + after
    return sentence


def _ends_before_a_title(before: str) -> bool:
    """In "former county treasurer", the title begins further back."""
    word = "".join(before.split()[-1:])
    is_joiner = word in FUNCTION_WORDS and word not in nouns.DETERMINERS
    return not word or is_joiner or word in ("said", "says", "told")


def _is_about_another(sentence: str, usage: Usage) -> bool:
    """A reader would take its subject for the person in the photo."""
    is_unnamed = re.search(r"\b(?:native|\d+-year-old)\b", sentence)
    return bool(is_unnamed) or any(
        person in usage.cast
        for name in read(sentence).names
        for person in usage.people_called(name.text.removesuffix("s"))
        + usage.people_called(name.text)
    )


def _is_finite(word: str) -> bool:
    return (
        verbs.is_present(word) or verbs.is_past(word) or word in ("would", "could", "must", "may")
    )


def _content(text: str) -> set[str]:
    return {lemma(word) for word in TOKEN.findall(text)} - FUNCTION_WORDS
