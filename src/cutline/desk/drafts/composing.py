"""A caption put together from a photo's facts, a sentence of its story, and what a model saw."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from cutline.desk.checks.problems import Problem
from cutline.desk.drafts import grammar
from cutline.desk.drafts.lead import UNSEEN, Lead, lead_for
from cutline.desk.drafts.pictured import BLANK, Pictured, with_story_names
from cutline.desk.drafts.scene import Scene, fitted
from cutline.desk.notes.usage import Usage, usage_of
from cutline.desk.style import MONTHS, WEEKDAYS, Style, day_of, listed, tidied
from cutline.desk.text import lexicon
from cutline.desk.text.lexicon import FUNCTION_WORDS, lemma
from cutline.desk.text.names import MONTH, WEEKDAY, keys_of, read
from cutline.formats import credits
from cutline.formats.embargoes import FILE_PHOTO
from cutline.formats.records import Sample
from cutline.metrics.mentions import TOKEN

# A caption's second sentence: one from the story that can stand alone beside this photo.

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


def _context(ranked: Iterable[str], lead: Lead, usage: Usage, most_words: int) -> str:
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
    from cutline.models.extractive import trimmed  # with NumPy, as in `compose`

    text = " ".join(text.split())
    sentence = _as_second_mention(text[credits.opening(text) :], lead)
    sentence = trimmed(with_story_names(sentence, usage, list(lead.people)), most_words)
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
    is_joiner = word in FUNCTION_WORDS and word not in grammar.DETERMINERS
    return not word or is_joiner or word in ("said", "says", "told")


def _is_about_another(sentence: str, usage: Usage) -> bool:
    """A reader would take its subject for the person in the photo."""
    is_unnamed = re.search(r"\b(?:native|\d+-year-old)\b", sentence)
    return bool(is_unnamed) or any(
        person in usage.people
        for name in read(sentence).names
        for person in usage.people_called(name.text.removesuffix("s"))
        + usage.people_called(name.text)
    )


def _is_finite(word: str) -> bool:
    return (
        lexicon.is_present(word)
        or lexicon.is_past(word)
        or word in ("would", "could", "must", "may")
    )


def _content(text: str) -> set[str]:
    return {lemma(word) for word in TOKEN.findall(text)} - FUNCTION_WORDS


# A caption put together from a photo's facts, its story, and what a model saw in it.

MOST_CANDIDATES = 8


@dataclass(frozen=True)
class Composed:
    caption: str
    alt_text: str
    people: tuple[str, ...]
    candidates: tuple[str, ...]
    unused: tuple[str, ...] = ()


def remarks(sample: Sample, unused: Iterable[str]) -> tuple[Problem, ...]:
    """What an editor should know of the photo, and the caption does not say."""
    terms = [Problem("terms", "note", "", None, sample.terms)] * bool(sample.terms)
    return (*terms, *(Problem("unused_notes", "note", "", None, one) for one in unused))


def compose(
    sample: Sample, scene: Scene, style: Style, preferred: Iterable[str] | None = None
) -> Composed:
    """The sentence of context is the first of `preferred` that will do, or else the story's."""
    # It brings NumPy, for which the desk's contact sheet need not wait.
    from cutline.conditions.sentence_ranking import ranked_sentences

    lead = lead_for(sample, scene, style)
    parts = {"lead": lead.sentence, "who": lead.who, "action": lead.action}
    if day := day_of(sample):  # the style writes the day, so it would stand twice
        weekday = re.compile(rf",? (?:on |(?<![a-z] )){WEEKDAYS[day.weekday()]}$")
        parts = {name: weekday.sub("", text) for name, text in parts.items()}
    facts = _unsaid(sample, parts["lead"])
    parts["place_word"] = usage_of(sample).word_before((sample.place or "").partition(",")[0])
    room = style.max_words - len(style.written(facts, **parts, context="").split())
    about = " ".join(filter(None, [sample.notes, *(one.name for one in lead.people)]))
    ranked = [one.text for one in ranked_sentences(sample, notes=about or scene.sentence)]
    context = lead.more or _context([*(preferred or ()), *ranked], lead, usage_of(sample), room)
    caption = _marked(sample, style.written(facts, **parts, context=context))
    rivals = [name for one in lead.people for name in one.rivals]
    return Composed(
        caption,
        scene.alt_text or _unseen_alt_text(sample, lead),
        lead.names,
        tuple(rivals) or _candidates(sample, lead, caption),
        lead.unused,
    )


def completed(sample: Sample, caption: str, scene: Scene, style: Style) -> Composed:
    """A caption that a model wrote whole, with its credit and its alt text."""
    lead, credit = lead_for(sample, Scene(), style), style.credited(sample)
    return Composed(
        _marked(sample, tidied(f"{caption} {credit}") if credit not in caption else caption),
        scene.alt_text if scene.alt_text not in caption else _unseen_alt_text(sample, lead),
        lead.names,
        _candidates(sample, lead, caption),
    )


def _marked(sample: Sample, caption: str) -> str:
    """Readers must be told that a photo is an old one."""
    mark = next(filter(FILE_PHOTO.fullmatch, (sample.terms or "").split("; ")), "")
    return caption if caption.startswith(mark) else f"{mark} - {caption}"


def _candidates(sample: Sample, lead: Lead, caption: str) -> tuple[str, ...]:
    names = [one.name for one in usage_of(sample).people if one.name not in lead.names]
    return tuple(names[:MOST_CANDIDATES]) if BLANK in caption else ()


def _unseen_alt_text(sample: Sample, lead: Lead) -> str:
    """All that can be said of a photo that no model described."""
    if lead.names or (not lead.people and lead.who != UNSEEN):
        subject = listed(lead.names) or re.sub(r"^(An?|The) ", lambda a: a[0].lower(), lead.who)
        return fitted(f"A photo of {subject}")
    return fitted(f"A photo for the story “{sample.headline}”" if sample.headline else "A photo")


def _unsaid(sample: Sample, lead: str) -> Sample:
    """Without the place and the date that the lead already has."""
    day, parts = day_of(sample), [part.strip() for part in (sample.place or "").split(",")]
    month = MONTHS[day.month - 1][:3] if day else ""
    dated = rf"\b{month}[a-z]*\.? \d|\d {month}|\bin {month}"
    dated += rf"|\bon (?:{WEEKDAY}\b(?!['’])|{MONTH}\.? \d)"
    has_date = day and re.search(dated, lead)
    said = [
        at for at, part in enumerate(parts) if part and re.search(rf"\b{re.escape(part)}\b", lead)
    ]
    is_located = said and re.search(rf"\bin {re.escape(parts[said[-1]])}\b", lead)
    parts = [] if is_located else parts[said[:1] == [0] :]
    has_the = parts and parts[0] and " " in parts[0] and usage_of(sample).takes_the(parts[0])
    place = "the " * bool(has_the) + ", ".join(parts)
    return replace(sample, date=None if has_date else sample.date, place=place or None)
