"""The built-in ways of choosing a context."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate

from cutline.conditions.context import Context, Reading, joined, selector, whole_article
from cutline.conditions.sentence_ranking import MATCHER, PhotoFits, ranker_revision, ranking
from cutline.corpus.sample import Sample

LONGEST_TOKEN = 16  # characters; bounds how much of a huge paragraph is tokenised


@selector()
def location(reading: Reading) -> Context:
    """NYTimes800k: headline and first paragraph, then outwards from the photo."""
    sample, count_tokens = reading.sample, reading.count_tokens
    earlier, later = _neighbours(sample)
    used = count_tokens(sample.headline.strip())
    chosen = [0] if sample.paragraphs else []
    for step in range(max(len(earlier), len(later))):
        for index in (*earlier[step : step + 1], *later[step : step + 1]):
            if index:  # neither another photo nor the first paragraph, which is never counted
                chosen.append(index)
                used += count_tokens(sample.paragraphs[index])
        if used >= reading.budget:
            break
    texts = [sample.headline, *(sample.paragraphs[index] for index in sorted(chosen))]
    return joined([(text, "\n") for text in texts])


@selector()
def opening(reading: Reading) -> Context:
    """GoodNews: the first words, where only a space ends a word."""
    article = whole_article(reading.sample)
    words = reading.settings.words * reading.settings.windows
    text = " ".join(article.text.split(" ", words)[:words])
    return Context(text, tuple(section for section in article.sections if section[0] < len(text)))


@selector()
def nearest(reading: Reading) -> Context:
    headline, chosen = _nearest(reading)
    return joined((text, "\n") for text in [headline, *map(chosen.__getitem__, sorted(chosen))])


@selector()
def outwards(reading: Reading) -> Context:
    headline, chosen = _nearest(reading)
    return joined((text, "\n") for text in [*chosen.values(), headline])


@selector(revision=ranker_revision(), is_ranked=True)
def by_place(reading: Reading) -> Context:
    return _best_first(reading, None)


@selector(needs_photo=True, revision=ranker_revision(), hub_models=(MATCHER,), is_ranked=True)
def by_photo(reading: Reading) -> Context:
    return _best_first(reading, reading.photo_fits)


@selector()
def opening_paragraphs(reading: Reading) -> Context:
    """NYTimes800k without positions: whole paragraphs, up to the one that passes the words."""
    texts = [reading.sample.headline, *reading.sample.paragraphs]
    totals = list(accumulate(len(text.split()) for text in texts))
    within = bisect_right(totals, reading.settings.words * reading.settings.windows)
    return joined((text, "\n") for text in texts[: within + 1])


def _best_first(reading: Reading, photo_fits: PhotoFits | None) -> Context:
    """Whole sentences, and then the headline. Only the best is ever cut to fit."""
    sample, count_tokens = reading.sample, reading.count_tokens
    notes = sample.notes or ""
    ranked = [one.text for one in ranking(sample, notes, photo_fits)]
    headline = " ".join(sample.headline.split())
    best, *others = ranked or [headline]
    chosen = [fitting(best, reading.budget, count_tokens, from_end=False)]
    left = reading.budget - count_tokens(chosen[0])
    cost = count_tokens(headline) + 1  # the line break
    ending = [headline] if ranked and cost <= min(left, reading.budget // 4) else []
    left -= cost * len(ending)
    for text in others:
        if (left := left - count_tokens(text) - 1) < 0:
            break
        chosen.append(text)
    return joined((text, "\n") for text in [*chosen, *ending])


def _nearest(reading: Reading) -> tuple[str, dict[int, str]]:
    """The headline, and paragraphs by index, outwards from the photo. The last is cut to fit."""
    sample, count_tokens = reading.sample, reading.count_tokens
    headline = fitting(sample.headline, reading.budget // 4, count_tokens, from_end=False)
    budget = reading.budget - count_tokens(headline) - 1
    position = min(sample.image_position, len(sample.paragraphs))
    chosen: dict[int, str] = {}
    for index in sorted(range(len(sample.paragraphs)), key=lambda n: abs(n + 0.6 - position)):
        whole = " ".join(sample.paragraphs[index].split())
        is_further_back = bool(chosen) and index < position
        chosen[index] = fitting(whole, budget, count_tokens, from_end=is_further_back)
        budget -= count_tokens(chosen[index]) + 1  # the line break
        if chosen[index] != whole or budget <= 0:
            break
    return headline, chosen


def fitting(text: str, budget: int, count_tokens: Callable[[str], int], *, from_end: bool) -> str:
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
