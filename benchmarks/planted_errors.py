"""Mistakes for `checker.py` to plant in captions. Nothing here uses the checker's own reading.

Names, people and numbers are found by spaCy, and the rest by patterns of its own.
"""

import re
import string
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

import spacy

from cutline.formats.records import Sample

NAMED = {"PERSON", "GPE", "LOC", "ORG", "FAC"}
COUNTED = {"CARDINAL", "MONEY", "PERCENT", "QUANTITY"}
TITLES = (
    *("President", "Vice President", "Senator", "Governor", "Mayor", "Prime Minister", "Judge"),
    *("Representative", "Secretary", "Ambassador", "Sheriff", "General", "Captain", "Director"),
    *("Sen.", "Gov.", "Rep.", "Lt.", "Sgt.", "Chancellor", "Commissioner", "King", "Emperor"),
)
SHORT = {"Sen.": "Senator", "Gov.": "Governor", "Rep.": "Representative"}
PLACEHOLDERS = (
    *("[NAME?]", "TK", "XXX", "TKTK", "[insert name]", "{{ name }}", "Lorem ipsum", "???", "TBC"),
    *("NAME HERE", "[caption goes here]", "<name>", "Xxxxx Xxxxx", "(CHECK SPELLING)", "[TBD]"),
    *("FIRSTNAME LASTNAME", "____", "[who is this?]", "NEED ID", "${person}", "So-and-so"),
)
SMALL = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")


@dataclass(frozen=True)
class Planted:
    sample: Sample
    wrong: str
    """What an error must point at, or at part of."""
    right: str | None = None
    """The caption that its suggestion must give back, where that is asked for."""


@cache
def tagger():
    return spacy.load("en_core_web_sm")


def story_of(sample):
    return "\n".join((sample.headline, *sample.paragraphs))


def holds(text, words):
    return re.search(rf"(?<![\w,.-]){re.escape(words)}(?!\w|[,.]\d)", text)


def swapped(sample, start, end, wrong, **facts):
    return replace(sample, caption=sample.caption[:start] + wrong + sample.caption[end:], **facts)


def misspelling(sample, doc, rng):
    """Any one letter but a capital, in a word of four or more, whatever word that makes."""
    words = [
        word
        for name in doc.ents
        if name.label_ in NAMED and holds(story_of(sample), name.text)
        for word in name
        if word.is_title and word.is_alpha and len(word) > 3
    ]
    if not words:
        return None
    word = rng.choice(words)
    right = wrong = word.text
    while wrong == right:
        at, letter = rng.randrange(1, len(right)), rng.choice(string.ascii_lowercase)
        head, tail = right[:at], right[at:]
        slips = letter + tail[1:], letter + tail, tail[1:], tail[1:2] + tail[0] + tail[2:]
        wrong = head + rng.choice(slips)
    return Planted(swapped(sample, word.idx, word.idx + len(word), wrong), wrong, sample.caption)


def title(sample, doc, rng):
    titled = rf"({'|'.join(map(re.escape, TITLES))}) ((?:[A-Z][\w.]+ )*)$"
    for name in (name for name in doc.ents if name.label_ == "PERSON"):
        found = re.search(titled, sample.caption[: name[-1].idx])
        if found and re.search(
            rf"{found[1]} (\S+ ){{0,2}}{re.escape(name[-1].text)}", story_of(sample)
        ):
            same = SHORT.get(found[1], found[1])
            wrong = rng.choice([one for one in TITLES if SHORT.get(one, one) != same])
            return Planted(swapped(sample, *found.span(1), wrong), wrong)
    return None


def age(sample, doc, rng):
    for found in re.finditer(r"(?<=[a-z], )\d\d?(?=,)|\b\d\d?(?=-year-old)", sample.caption):
        if holds(story_of(sample), found[0]):
            wrong = str(int(found[0]) + rng.choice([-1, 1, 2, 3, 10]))
            return Planted(swapped(sample, *found.span(), wrong), wrong)
    return None


def number_held_anywhere(sample, doc, rng):
    """A count, a sum or a share that the story has too, whatever the story says it of."""
    words = [word for one in doc.ents if one.label_ in COUNTED for word in one]
    words = [word for word in words if re.fullmatch(r"\d[\d,]*", word.text) or word.text in SMALL]
    return _renumbered(sample, words, rng, _another_count)


def number(sample, doc, rng):
    """One that the story has too, within two words of the same noun, unit or scale."""
    story, words = story_of(sample), []
    for word in doc:
        noun = word.head if word.dep_ in ("nummod", "compound") and word.head.i > word.i else None
        is_number = re.fullmatch(r"\d{1,3}(,\d{3})*", word.text) or word.text in SMALL
        if noun is not None and is_number and noun.text not in ("BCE", "CE"):
            beside = rf"(?<![\w,.-]){word.text}[ -]?(\w+ ){{0,2}}{re.escape(noun.lemma_)}"
            words += [word] * bool(re.search(beside, story))
    return _renumbered(sample, words, rng, _another_count)


def year(sample, doc, rng):
    words = [word for word in doc if re.fullmatch(r"1\d{3}|20\d\d", word.text)]
    return _renumbered(sample, words, rng, lambda y, _: str(int(y) + rng.choice([-2, -1, 1, 10])))


def _another_count(right, rng):
    if right in SMALL:
        return rng.choice([one for one in SMALL if one != right])
    value = int(right.replace(",", ""))
    wrong = rng.choice([value * 2, value * 10, round(value * 1.3) + 1, value // 2]) or 3
    return f"{wrong:,}" if "," in right else str(wrong)


def _renumbered(sample, words, rng, another):
    if not (held := [word for word in words if holds(story_of(sample), word.text)]):
        return None
    word = rng.choice(held)
    wrong = another(word.text, rng)
    return Planted(swapped(sample, word.idx, word.idx + len(word), wrong), wrong)


def weekday(sample, doc, rng):
    """A generated date, in one of several forms, ends the caption's first sentence."""
    first = next(doc.sents)
    end = len(first.text.rstrip(". "))
    day = date(2015, 1, 1) + timedelta(rng.randrange(4000))
    wrong = rng.choice([one for one in WEEKDAYS if one != WEEKDAYS[day.weekday()]])
    forms = (
        f" on {wrong}",
        f", {wrong}, {day:%b}. {day.day}, {day.year}",
        f" on {wrong} {day.day} {day:%B %Y}",
        f" on {wrong}, {day:%B} {day.day}",
    )
    return Planted(swapped(sample, end, end, rng.choice(forms), date=day.isoformat()), wrong)


def people(sample, doc, rng):
    """The list is made of the people in the first sentence. One gives way to another."""
    first = next(doc.sents)
    named = [one for one in first.ents if one.label_ == "PERSON" and len(one) > 1]
    subjects = [one for one in named if one.root.dep_ in ("nsubj", "ROOT", "conj", "appos")]
    others = _speakers(story_of(sample)) if subjects else []
    others = [one for one in others if not any(word in first.text for word in one.split())]
    if not subjects or not others:
        return None
    name, wrong = rng.choice(subjects), rng.choice(others)
    listed = "; ".join(one.text for one in named)
    return Planted(swapped(sample, name.start_char, name.end_char, wrong, people=listed), wrong)


def _speakers(story):
    pattern = r"(?:\S+ ){0,4}[A-Z][a-z]+ [A-Z][a-z]+,? (?:said|says|wrote|who)\b"
    found = (one for doc in tagger().pipe(re.findall(pattern, story)[:8]) for one in doc.ents)
    return sorted({one.text for one in found if one.label_ == "PERSON" and len(one) == 2})


def placeholder(sample, doc, rng):
    if not doc.ents:
        return None
    name, wrong = rng.choice(doc.ents), rng.choice(PLACEHOLDERS)
    return Planted(swapped(sample, name.start_char, name.end_char, wrong), wrong)


IN_PUBLISHED = (
    *(misspelling, title, age, number, number_held_anywhere, year, weekday, people, placeholder),
)
