"""A model's sentence is used only if it says what the notes say."""

import re
from dataclasses import replace

import pytest

from cutline.desk.drafts.rewriting import EXAMPLES, fault, pattern, verified
from cutline.desk.notes.brief import brief_of
from cutline.formats.records import Sample

NOTES = "Ana Reyes hugging Bo Lindt outside court, 2 lawyers watching"
SOUND = "Ana Reyes hugs Bo Lindt outside a court as 2 lawyers watch."


def brief(notes=NOTES):
    story = Sample(id="", article_id="", split="", caption="", paragraphs=("A new ferry.",))
    return brief_of(replace(story, notes=notes))


@pytest.mark.parametrize(
    "reply",
    [
        SOUND,
        f"Sure! Here is the caption:\n\n“{SOUND}”\n\nLet me know if you need another.",
        f"Sure! Here is a caption: {SOUND}",
        f"**{SOUND}** It was a moving day.",
    ],
)
def test_the_sentence_is_taken_from_any_chatter(reply):
    assert verified(reply, brief()) == SOUND


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ("hugs", "tearfully hugs", "no source has “tearfully”"),
        ("hugs", "shoves", "no source has “shoves”"),
        ("Lindt", "Lind", "no source has “Lind”"),
        ("a court", "a Denver court", "no source has “Denver”"),
        ("2", "3", "no source has “3”"),
        ("2 lawyers", "her 2 lawyers", "no source has “her”"),
        ("hugs", "is not hugging", "no source has “not”"),
        ("a court", "a-court-" * 9 + "court", "it is far longer than the notes"),
        (" Bo Lindt", "", "it leaves out part of the notes"),
        (" outside a court as 2 lawyers watch", "", "it leaves out part of the notes"),
        ("Ana Reyes hugs Bo Lindt", "Bo Lindt hugs Ana Reyes", "it changes who does what"),
    ],
)
def test_anything_added_lost_or_swapped_is_refused(old, new, why):
    assert fault(SOUND.replace(old, new), brief()) == why
    assert verified(SOUND.replace(old, new), brief()) is None


@pytest.mark.parametrize(("notes", "sentence"), [(NOTES, SOUND), *EXAMPLES.items()])
def test_the_examples_keep_to_the_pattern_and_pass(notes, sentence):
    assert re.fullmatch("".join(pattern(notes)), f" {sentence}")
    assert fault(sentence, brief(notes)) is None


@pytest.mark.parametrize(
    ("old", "new"),
    [("hugs", "hugged"), ("Ana R", "Ana and R"), (" a ", " at in a "), (" a ", " an ")],
)
def test_the_pattern_lets_a_model_do_no_more_than_join(old, new):
    assert not re.fullmatch("".join(pattern(NOTES)), f" {SOUND.replace(old, new)}")


@pytest.mark.parametrize(
    ("old", "new", "is_sound"),
    [
        ("2 kids feeding", "Two children feed", True),
        ("before", "ahead of the", True),
        ("before", "after", False),
        ("feeding", "may feed", False),
        ("toy ", "", False),
        ("2 ", "", False),
        ("kids feeding toy goats", "toy goats feed kids", False),
    ],
)
def test_a_rewording_passes_only_if_it_states_the_same(old, new, is_sound):
    notes = "2 kids feeding toy goats at school before play"
    assert (fault(f"{notes.replace(old, new)}.", brief(notes)) is None) == is_sound


def test_a_counted_word_in_ing_stays_a_noun():
    form = "".join(pattern("Ana Reyes, first sailing"))
    assert re.fullmatch(form, " Ana Reyes is pictured on the first sailing.")
    assert not re.fullmatch(form, " Ana Reyes, the first to sail.")
