"""Which part of an article a model reads."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pydantic import Field

from cutline.corpus.sample import Entity, Sample
from cutline.support.settings import Settings

SPECIAL_TOKENS = 2
LONGEST_TOKEN = 16  # characters; bounds how much of a huge paragraph is tokenised


class ContextSettings(Settings):
    selection: Literal["location", "opening", "nearest", "outwards"] = "location"
    tokens: int = Field(512, ge=8)
    """The subword limit, start and end tokens included."""
    words: int = Field(500, ge=1)
    """How many words `opening` keeps."""
    annotations: Literal["tagger", "shipped"] = "tagger"
    """Whose entities and verbs a model is given. Scores always use the tagger's."""


@dataclass(frozen=True)
class Context:
    """Selected text, and where each headline or paragraph begins in it.

    Sections are tagged whole and alone, so photos of one article share that work.
    """

    text: str
    sections: tuple[tuple[int, str], ...]

    def place(self, entities_by_section: Iterable[Sequence[Entity]]) -> tuple[Entity, ...]:
        """The sections' entities, with offsets into `text`, less those that a cut removed."""
        return tuple(
            replace(entity, start=start + entity.start, end=start + entity.end)
            for (start, _), entities in zip(self.sections, entities_by_section, strict=True)
            for entity in entities
            if start + entity.end <= len(self.text)
        )


def select_context(
    sample: Sample, settings: ContextSettings, count_tokens: Callable[[str], int]
) -> Context:
    if settings.selection == "opening":
        return _opening(sample, settings.words)
    budget = settings.tokens - SPECIAL_TOKENS
    if settings.selection == "location":
        return _around_photo(sample, budget, count_tokens)
    headline = _fitting(sample.headline, budget // 4, count_tokens, from_end=False)
    nearest = _nearest(sample, budget - count_tokens(headline) - 1, count_tokens)
    if settings.selection == "outwards":
        return _join((text, "\n") for text in [*nearest.values(), headline])
    return _join((text, "\n") for text in [headline, *map(nearest.__getitem__, sorted(nearest))])


def whole_article(sample: Sample) -> Context:
    return _join([(sample.headline, "\n\n"), *((text, "\n") for text in sample.paragraphs)])


def _opening(sample: Sample, words: int) -> Context:
    """GoodNews: the first words, where only a space ends a word."""
    article = whole_article(sample)
    text = " ".join(article.text.split(" ", words)[:words])
    return Context(text, tuple(section for section in article.sections if section[0] < len(text)))


def _around_photo(sample: Sample, budget: int, count_tokens: Callable[[str], int]) -> Context:
    """NYTimes800k: headline and first paragraph, then outwards from the photo."""
    earlier, later = _neighbours(sample)
    used = count_tokens(sample.headline.strip())
    chosen = [0] if sample.paragraphs else []
    for step in range(max(len(earlier), len(later))):
        for index in (*earlier[step : step + 1], *later[step : step + 1]):
            if index:  # neither another photo nor the first paragraph, which is never counted
                chosen.append(index)
                used += count_tokens(sample.paragraphs[index])
        if used >= budget:
            break
    texts = [sample.headline, *(sample.paragraphs[index] for index in sorted(chosen))]
    return _join([(text, "\n") for text in texts])


def _nearest(sample: Sample, budget: int, count_tokens: Callable[[str], int]) -> dict[int, str]:
    """Paragraphs by index, outwards from the photo. The last is cut, so that all fit `budget`."""
    position = min(sample.image_position, len(sample.paragraphs))
    chosen: dict[int, str] = {}
    for index in sorted(range(len(sample.paragraphs)), key=lambda n: abs(n + 0.6 - position)):
        whole = " ".join(sample.paragraphs[index].split())
        is_further_back = bool(chosen) and index < position
        chosen[index] = _fitting(whole, budget, count_tokens, from_end=is_further_back)
        budget -= count_tokens(chosen[index]) + 1  # the line break
        if chosen[index] != whole or budget <= 0:
            break
    return chosen


def _fitting(text: str, budget: int, count_tokens: Callable[[str], int], *, from_end: bool) -> str:
    """As much of one end of `text` as fits, in whole words where it has spaces."""

    def part(length: int) -> str:
        return text[len(text) - length :] if from_end else text[:length]

    lengths = range(min(len(text), budget * LONGEST_TOKEN) + 1)
    if len(text) in lengths and count_tokens(text) <= budget:
        return text
    cut = part(bisect_right(lengths, budget, key=lambda n: count_tokens(part(n))) - 1)
    return cut.split(" ", 1)[-1] if from_end else cut.rsplit(" ", 1)[0]


def _neighbours(sample: Sample) -> tuple[list[int | None], list[int | None]]:
    """Paragraph indices on each side of the photo, nearest first. None is another photo.

    Other photos add no text, but each uses up one step on its side.
    """

    def sections(paragraphs: range, figures: Sequence[int]) -> Iterator[int | None]:
        in_order = sorted([(index, True) for index in paragraphs] + [(at, False) for at in figures])
        return (index if is_paragraph else None for index, is_paragraph in in_order)

    position = min(sample.image_position, len(sample.paragraphs))
    earlier = list(sections(range(position), sample.figures_before))
    later = list(sections(range(position, len(sample.paragraphs)), sample.figures_after))
    return earlier[::-1], later


def _join(texts_and_separators: Iterable[tuple[str, str]]) -> Context:
    pieces, sections, length = [], [], 0
    for raw, separator in texts_and_separators:
        if text := raw.strip():
            sections.append((length, text))
            pieces.append(text + separator)
            length += len(pieces[-1])
    return Context("".join(pieces).rstrip(), tuple(sections))
