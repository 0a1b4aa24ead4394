"""Where each of a caption's facts came from, and the story's sentence for it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import fuzz, process

from cutline.annotate.mentions import NAME, mentions, sentences
from cutline.corpus.sample import Sample
from cutline.editorial.cast import cast_of, sentences_of
from cutline.editorial.notes import listed_people
from cutline.editorial.style import AP_MONTHS, MONTHS, WEEKDAYS

STORY, NOTES, METADATA = "story", "photographer's notes", "photo's metadata"
CLOSE_ENOUGH = 80
_CALENDAR = frozenset(word.rstrip(".") for word in (*MONTHS, *AP_MONTHS, *WEEKDAYS))


@dataclass(frozen=True)
class Traced:
    kind: str
    text: str
    source: str
    sentence: str | None = None
    """The story's, where it has the fact too."""


@lru_cache(maxsize=16)
def story_sentences(paragraphs: tuple[str, ...]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(sentences_of(paragraph)) for paragraph in paragraphs)


def traced(caption: str, sample: Sample, sources: Mapping[str, str]) -> list[Traced]:
    """`sources` says where `people`, `place`, `date` or `credit` is from, if not the metadata."""
    story = [one for paragraph in story_sentences(sample.paragraphs) for one in paragraph]
    found = list(_people(caption, sample, sources.get("people", METADATA)))
    for kind in ("place", "date", "credit"):
        if value := getattr(sample, kind):
            sentence = _sentence_with(value.partition(",")[0], story) if kind == "place" else None
            found.append(Traced(kind, value, sources.get(kind, METADATA), sentence))
    rest = caption
    for sentence in sentences(caption)[1:]:
        long_enough = [one for one in story if 2 * len(one) > len(sentence)]
        best = process.extractOne(sentence, long_enough, scorer=fuzz.token_set_ratio)
        if best and best[1] >= CLOSE_ENOUGH and len(sentence.split()) > 3:
            found.append(Traced("context", sentence, STORY, best[0]))
            rest = rest.replace(sentence, "")
    for mention in mentions(rest):
        text = mention.text
        is_told = any(_has(one.text, text) or _has(text, one.text) for one in found)
        is_lone_opener = not mention.start and " " not in text
        is_in_date = not _CALENDAR.isdisjoint(rest[: mention.end].replace(".", "").split()[-3:])
        if is_told or is_lone_opener or is_in_date:
            continue
        sentence, is_noted = _sentence_with(text, story), _has(sample.notes or "", text)
        if sentence or is_noted:
            kind = "name" if mention.label == NAME else "number"
            found.append(Traced(kind, text, NOTES if is_noted else STORY, sentence))
    return found


def _people(caption: str, sample: Sample, list_source: str) -> Iterator[Traced]:
    listed = listed_people(sample.people).names
    cast = {one.name: one.sentence for one in cast_of(sample)}
    first = "".join(sentences(caption)[:1])
    for name in dict.fromkeys([*listed, *(name for name in cast if _has(first, name))]):
        is_noted = _has((sample.notes or "").casefold(), name.split()[-1].casefold())
        source = list_source if name in listed else NOTES if is_noted else STORY
        yield Traced("person", name, source, cast.get(name))


def _sentence_with(text: str, story: Sequence[str]) -> str | None:
    return next((sentence for sentence in story if _has(sentence, text)), None)


def _has(text: str, words: str) -> bool:
    return words in text and bool(re.search(rf"(?<!\w){re.escape(words)}(?!\w)", text))
