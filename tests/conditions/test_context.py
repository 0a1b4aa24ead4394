import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutline.conditions.selectors import SELECTORS, ContextSettings, Reading
from cutline.formats.records import Entity, Sample


def select_context(sample, settings, count_tokens):
    return SELECTORS[settings.selection].select(Reading(sample, settings, count_tokens))


def words(text):
    return len(text.split())


def sample_of(paragraphs, **fields):
    return Sample(
        id="a", article_id="a", split="test", caption="c", paragraphs=paragraphs, **fields
    )


def by_the_published_steps(headline, sections, photo, budget):
    """`sections` holds paragraphs, and None for each photo."""
    count = words(headline)
    first = next(index for index, text in enumerate(sections) if text)
    before, after, i, j = [], [], photo - 1, photo + 1
    while True:
        if i > first and sections[i]:
            before.insert(0, sections[i])
            count += words(sections[i])
        if first < j < len(sections) and sections[j]:
            after.append(sections[j])
            count += words(sections[j])
        i, j = i - 1, j + 1
        if count >= budget or (i <= first and j >= len(sections)):
            return "\n".join([headline, sections[first], *before, *after]).strip()


@given(
    lengths=st.lists(st.integers(0, 6), min_size=2, max_size=14).filter(
        lambda n: any(n) and 0 in n
    ),
    headline=st.sampled_from(["", "Big news today"]),
    tokens=st.integers(8, 30),
)
def test_location_aware_selection_follows_the_published_steps(lengths, headline, tokens):
    sections = [" ".join([f"p{index}"] * length) or None for index, length in enumerate(lengths)]
    photos = [index for index, text in enumerate(sections) if text is None]
    positions = [sum(map(bool, sections[:photo])) for photo in photos]
    for number, photo in enumerate(photos):
        sample = sample_of(
            tuple(filter(None, sections)),
            headline=headline,
            image_position=positions[number],
            figures_before=tuple(positions[:number]),
            figures_after=tuple(positions[number + 1 :]),
        )
        context = select_context(sample, ContextSettings(tokens=tokens), words)
        assert context.text == by_the_published_steps(headline, sections, photo, tokens - 2)
        assert all(context.text.startswith(text, start) for start, text in context.sections)


def test_the_opening_counts_only_spaces_as_word_breaks():
    sample = sample_of(("a b", "c  d e f"), headline=" Big news ")
    settings = ContextSettings(selection="opening", words=5)
    assert select_context(sample, settings, words).text == "Big news\n\na b\nc  d"


def test_entities_move_into_the_context_unless_the_cut_takes_them():
    sample = sample_of(("Mara met Port Elin people",), headline="Dunmore")
    context = select_context(sample, ContextSettings(selection="opening", words=3), words)
    found = [
        [Entity("Dunmore", "GPE", 0, 7)],
        [Entity("Mara", "PERSON", 0, 4), Entity("Port Elin", "GPE", 9, 18)],
    ]
    assert [context.text[e.start : e.end] for e in context.place(found)] == ["Dunmore", "Mara"]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [("nearest", "Head\nc\nd e f\ng h i"), ("outwards", "d e f\ng h i\nc\nHead")],
)
def test_the_text_nearest_the_photo_fits_the_window(selection, expected):
    paragraphs = ("far away", "a b c", "d e f", "g h i", "j k l")
    sample = Sample(
        id="",
        article_id="",
        split="test",
        caption="",
        paragraphs=paragraphs,
        headline="Head",
        image_position=3,
    )
    settings = ContextSettings(selection=selection, tokens=13)
    assert select_context(sample, settings, lambda text: len(text.split())).text == expected


@pytest.mark.parametrize(
    ("limit", "text"), [(1, "A b"), (4, "A b\nc d\ne f g"), (99, "A b\nc d\ne f g\nh")]
)
def test_opening_paragraphs_end_with_the_one_that_passes_the_words(limit, text):
    sample = sample_of(("c d", "e f g", "h"), headline="A b", image_position=3)
    settings = ContextSettings(selection="opening_paragraphs", words=limit)
    assert select_context(sample, settings, words).text == text
