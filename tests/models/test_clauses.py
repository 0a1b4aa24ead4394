import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.models.extractive import trimmed

SHORTENED = [
    (
        "Crews closed the bridge on Monday, leaving two villages without a road.",
        "Crews closed the bridge on Monday.",
    ),
    (
        "The driver fled the scene, leaving his van in a ditch by the road, police said.",
        "The driver fled the scene, police said.",
    ),
    (
        "Ada Quill, who has run the ferry for thirty years, opened the pier on Monday.",
        "Ada Quill opened the pier on Monday.",
    ),
    (
        "The Harbour Trust (HT, founded in 1911 by local pilots) owns it.",
        "The Harbour Trust owns it.",
    ),
    (
        "The pier is open again, and the first ferry will sail at noon.",
        "The pier is open again.",
    ),
    (
        "The storm was felt in many towns, including Ashford, Belmont, and Norwood.",
        "The storm was felt in many towns.",
    ),
]
LEFT_WHOLE = [
    "The old bridge built in 1900, which carries the railway, still stands over the river.",
    "After the storm had passed, leaving trees across every road, residents return to the town.",
    "The man who opened the shop, which burned last year, died on Monday aged ninety.",
    "He was charged with fraud, but a jury cleared him of it in May.",
    "He was the driver, according to a statement that the county police gave out late on Monday.",
    "“We will rebuild, and the ferry will sail again by the spring,” the mayor said.",
    "The trust has bought boats, ropes, and the shed at the end of the pier.",
    "The town has problems of flooding, parking, and empty shops along the front.",
    "Towns are taking notice, and the county, as well as the state, put rules in place.",
    "The trouble is that, when the tide is out, no ferry can reach the pier.",
    "The mayor took the money (police say) from the fund for the new pier.",
    "Die Fähre legte am Montag ab, während die Stadt noch schlief und es regnete.",
]


@pytest.mark.parametrize(("sentence", "shorter"), SHORTENED)
def test_a_clause_goes_only_when_the_sentence_is_too_long(sentence, shorter):
    assert trimmed(sentence, 8) == shorter
    assert trimmed(sentence, len(sentence.split())) == sentence
    assert trimmed(sentence, 2) == sentence


@pytest.mark.parametrize("sentence", LEFT_WHOLE)
def test_no_limit_costs_the_verb_the_source_or_the_sense(sentence):
    assert {trimmed(sentence, limit) for limit in range(20)} == {sentence}


def test_as_much_is_kept_as_fits():
    sentence = "The pier is open, drawing large crowds, which pleased the traders on the front."
    assert trimmed(sentence, 10) == "The pier is open, drawing large crowds."
    assert trimmed(sentence, 5) == "The pier is open."


PIECES = ["It was", "which", "and", "said", "sailing", ",", ";", "—", "(", ")", "“", "”", ".", " "]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=20).map(" ".join), st.integers(0, 10))
def test_any_text_comes_back_whole_or_fits_with_its_source(text, limit):
    shorter = trimmed(text, limit)
    assert shorter == text or len(shorter.split()) <= limit
    assert shorter.count("said") == text.count("said")
