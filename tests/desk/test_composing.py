import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cutline.desk.drafts.composing import compose
from cutline.desk.drafts.scene import Scene, scene_in
from cutline.desk.notes.reading import is_finished
from cutline.desk.style import style_named
from cutline.formats.records import Sample
from cutline.metrics.mentions import NAME, TOKEN, mentions

PLAIN = style_named("plain")
STORY = Sample(
    id="",
    article_id="",
    split="test",
    caption="",
    headline="Ferry returns",
    paragraphs=(
        "The ferry between Skerrow and Tolvey Island is back in service after a winter of repairs.",
        "Captain Odile Marrack, 52, said the crossing was smooth. “We missed it,” she said.",
        "Tunde Oyelaran, the harbourmaster, said that the ferry would run twice a day.",
        "Ann Berg and Carl Berg, who farm on the island, were aboard. Ann Berg said it was time.",
    ),
)


def composed(notes=None, seen="", **facts):
    return compose(replace(STORY, notes=notes, **facts), scene_in(seen), PLAIN)


def lead(notes=None, seen="", **facts):
    style = PLAIN.model_copy(update={"caption": "{{ lead }}"})
    return compose(replace(STORY, notes=notes, **facts), scene_in(seen), style).caption


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        (
            "L-R: marrack, T. Oyelaran (harbourmaster); first sailing",
            "Captain Odile Marrack, left, and Harbourmaster Tunde Oyelaran stand during the first "
            "sailing",
        ),
        (
            "marrack (r) & oyelaran (l) cutting ribbon",
            "Captain Odile Marrack, right, and Tunde Oyelaran, left, cut a ribbon",
        ),
        ("marrack throwing rope", "Captain Odile Marrack throws a rope"),
        (
            "crew members, from left: marrack, oyelaran, Tarn",
            "From left, Captain Odile Marrack, Tunde Oyelaran and Tarn, crew members, are pictured",
        ),
        ("MARRACK steering ferry", "Captain Odile Marrack steers the ferry"),
        ("marrack w/ logbook", "Captain Odile Marrack is pictured with a logbook"),
        ("Ivo Tarn (deckhand), coiling rope", "Ivo Tarn, a deckhand, coils a rope"),
        ("passengers waiting on quay; skerrow", "Passengers wait on the quay in Skerrow"),
        ("crowd outside town hall", "A crowd gathers outside a town hall"),
        ("loading mail onto ferry", "[NAME?] and [NAME?] load mail onto the ferry"),
        (
            "r-l: oyelaran, ?, marrack",
            "From right, Tunde Oyelaran, [NAME?] and Captain Odile Marrack are pictured",
        ),
        (
            "Marrack waves from the bridge as the ferry leaves the harbour.",
            "Odile Marrack waves from the bridge as the ferry leaves the harbour",
        ),
    ],
)
def test_terse_notes_become_who_does_what(notes, expected):
    assert lead(notes, "Two people are standing on a boat.") == expected


@pytest.mark.parametrize(
    ("notes", "expected", "unused"),
    [
        (
            "CAPT MARRACK SPEAKS TO PRESS, OYELARAN FAR RIGHT - NO ID",
            "Captain Odile Marrack speaks to the press, with Tunde Oyelaran, far right.",
            (),
        ),
        (
            "man pushes car thru floodwater; river burst banks overnight",
            "A man pushes a car through floodwater.",
            ("river burst banks overnight",),
        ),
        ("crew on deck; not pictured marrack", "The crew gathers on deck. Not pictured: Odile", ()),
    ],
)
def test_shorthand_is_spelt_out_and_what_cannot_be_joined_is_told(notes, expected, unused):
    draft = composed(notes)
    assert (draft.caption[: len(expected)], draft.unused) == (expected, unused)
    assert ("Odile Marrack" in draft.people) == ("MARRACK" in notes)


def test_the_photos_list_of_people_gives_who_and_their_order():
    both = "Tunde Oyelaran, left, and Captain Odile Marrack inspect an engine"
    assert lead("inspecting engine", people="L-R: Oyelaran; Marrack") == both
    assert lead("marrack and oyelaran inspecting engine", people="L-R: Oyelaran; Marrack") == both
    assert "left" not in lead("inspecting engine", people="Oyelaran; Marrack")


def test_nobody_is_named_whom_no_source_places_in_the_photo():
    draft = composed(seen="A woman in a cap is steering a boat, and she is wearing a coat.")
    assert draft.caption.startswith("[NAME?] steers a boat. The ferry between Skerrow")
    assert {"Odile Marrack", "Tunde Oyelaran"} <= set(draft.candidates)
    assert draft.people == ()


def test_two_names_that_the_story_runs_together_stay_apart():
    story = replace(STORY, paragraphs=("Thanks to Ida Ruiz Tom Okafor, who said so.",))
    draft = compose(replace(story, notes="Tom Okafor waving"), Scene(), PLAIN)
    assert draft.people == ("Tom Okafor",)


def test_a_surname_that_fits_two_people_is_not_completed():
    draft = composed("berg boarding ferry")
    assert draft.caption.startswith("Berg boards the ferry.")
    assert set(draft.candidates) == {"Ann Berg", "Carl Berg"}


@pytest.mark.parametrize(
    ("notes", "begins", "offered"),
    [
        ("Mrs Oyelaran serving tea", "Mrs Oyelaran serves tea.", "Tunde Oyelaran"),
        ("Oyelaran Jr. waving", "Oyelaran Jr. waves.", "Tunde Oyelaran"),
        ("Sgt. Marrack waving", "Sgt. Marrack waves.", "Odile Marrack"),
        ("possibly marrack waving", "[NAME?] waves.", "Odile Marrack"),
        ("Marrack? pls check; waving", "[NAME?] waves.", "Odile Marrack"),
        ("Ida Oyelaran waving", "Ida Oyelaran waves.", None),
    ],
)
def test_a_namesake_or_a_guess_is_not_taken_for_the_storys_person(notes, begins, offered):
    draft = composed(notes)
    assert draft.caption.startswith(f"{begins} The ferry between")
    assert draft.candidates == (offered,) * bool(offered)


def test_a_courtesy_title_that_the_story_bears_out_is_completed():
    assert composed("Mrs Marrack waving").people == ("Odile Marrack",)


@pytest.mark.parametrize(
    "absence", ["marrack not pictured", "marrack (not in shot)", "marrack spoke later"]
)
def test_somebody_who_is_elsewhere_is_not_pictured(absence):
    draft = composed(f"crowd on quay; {absence}")
    assert (draft.caption[:28], draft.people) == ("A crowd gathers on the quay.", ())
    assert draft.unused or draft.caption.endswith("Not pictured: Odile Marrack.")


def test_each_row_of_a_group_has_its_own_order():
    assert lead("front row L-R: Ann Berg, Carl Berg; back row L-R: oyelaran, marrack") == (
        "Front row, from left, Ann Berg and Carl Berg; and back row, from left, Tunde Oyelaran "
        "and Captain Odile Marrack, are pictured"
    )


def test_a_person_listed_surname_first_is_one_person():
    assert composed("waving", people="Marrack, Odile").people == ("Odile Marrack",)


def test_a_finished_description_is_kept_and_what_it_lacks_is_told():
    written = "A passenger waves from the deck on the first day of spring."
    draft = composed(f"{written}; shot from pier", people="Ann Berg")
    assert draft.caption.startswith(written)
    assert draft.unused == ("shot from pier", "Ann Berg")


@pytest.mark.parametrize(("day", "ends"), [("Tuesday", "March 3, 2026"), ("Friday", "Friday")])
def test_the_day_is_given_once_and_a_wrong_one_is_left_for_the_check(day, ends):
    caption = composed(f"marrack waving; {day}", date="2026-03-03").caption
    assert caption.startswith(f"Captain Odile Marrack waves on {ends}. ")


def test_a_second_mention_leaves_no_half_of_a_title():
    said = "Former county treasurer Walter Okoye was jailed for stealing from a pension fund."
    assert composed("okoye leaving court", paragraphs=(said,)).caption.endswith(said)


def test_in_sport_a_number_in_brackets_is_a_shirt():
    said = "Striker Kofi Amankwah, 23, scored twice. Red Cross volunteer Ann Berg said so."
    assert lead("berg and amankwah (9) hugging", paragraphs=(said,)) == (
        "Volunteer Ann Berg and striker Kofi Amankwah (9) hug"
    )
    assert "Red Cross" not in composed("?", paragraphs=(said,)).candidates


def test_the_context_is_about_the_person_pictured_and_names_them_once():
    assert composed("oyelaran on quay", place="Skerrow", date="2026-03-03").caption == (
        "Tunde Oyelaran, the harbourmaster, is pictured on the quay in Skerrow on March 3, 2026. "
        "Oyelaran said that the ferry would run twice a day."
    )


def test_a_place_or_date_that_the_notes_give_is_not_repeated():
    caption = composed("marrack in Skerrow, March 3", place="Skerrow", date="2026-03-03").caption
    first = caption.partition(". ")[0]
    assert (first.count("Skerrow"), first.count("March")) == (1, 1)


@pytest.mark.parametrize(
    ("seen", "alt_text"),
    [
        ("In this image we can see a boat at a pier.", "A boat at a pier."),
        ("Barack Obama is speaking at a podium.", "A person is speaking at a podium."),
        ("A man stands on a pier in Boston.", "A man stands on a pier."),
        ('A man stands by a sign that says "Vote 4 Bo".', "A man stands by a sign."),
    ],
)
def test_alt_text_says_what_is_visible_and_names_nobody(seen, alt_text):
    assert composed("marrack", seen).alt_text == alt_text


def test_alt_text_fits_its_limit_at_a_whole_phrase():
    alt_text = scene_in("A man stands " + "beside a very long wall " * 30 + "today.").alt_text
    assert 200 < len(alt_text) <= 250
    assert alt_text.endswith("wall.")
    assert compose(STORY, Scene(), PLAIN).alt_text == "A photo for the story “Ferry returns”."


SEEN = "a A two Two 3 12 man woman people is are standing holding with in of and that says"
NOTED = (
    "L-R: marrack T. oyelaran berg (l) (harbourmaster) ; , - w/ ? first sailing on ferry holding"
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*SEEN.split(), "Obama", "Paris", '"Stop"', ",", "."]), max_size=12),
    st.lists(st.sampled_from([*NOTED.split(), "(", ")", "'s", ":", "{{7*7}}"]), max_size=9),
)
def test_no_name_or_number_comes_from_the_model(seen, noted):
    notes = " ".join(noted)
    caption = composed(notes, " ".join(seen)).caption.replace("[NAME?]", "somebody")
    sources = set(TOKEN.findall(" ".join([notes, *STORY.paragraphs]).lower()))
    assert not re.search("Obama|Paris|Stop|49", caption)
    for found in mentions(caption):
        assert found.label == NAME or set(TOKEN.findall(found.text.lower())) <= sources


@pytest.mark.parametrize(
    ("notes", "expected"),
    [
        ("Reyes and Sato", "and pilot Kenji Sato"),
        ("Reyes and nurse Imre Halasz", "and nurse Imre Halasz"),
        ("Reyes and Novak", "and site manager Tomas Novak"),
        ("Reyes and Lindt", "and head coach Bo Lindt"),
        ("Novak and Okafor", "and manager Al Okafor"),
        ("Novak and Reyes", "and Mayor Ana Reyes"),
        ("B. Sugar (l), Reyes (r)", "Benjamin Sugar, left"),
        ("Sugar (l), Reyes (r)", "Benjamin Sugar, left"),
        ("Reyes talking to B. Sugar", "talks to Benjamin Sugar"),
        ("Reyes pouring sugar", "sugar"),
        ("Reyes with unidentified man", "an unidentified man"),
        ("Reyes at pier on Monday, March 30, 2015", "pier on Monday, March 30, 2015"),
    ],
)
def test_titles_surnames_and_dates_come_through_whole(notes, expected):
    paragraphs = (
        "SKERROW (AP) — Pilot Kenji Sato said so. Site manager Tomas Novak said that it was late.",
        "Yesterday Mayor Ana Reyes said no. Head coach Bo Lindt said yes.",
        "They met manager Al Okafor, who left, and Benjamin Sugar from Public Lab.",
    )
    assert expected in lead(notes, paragraphs=paragraphs)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ana Reyes speaks at City Hall in Chicago on Monday, March 30, 2015.", True),
        ("Ana Reyes testifies in court in Chicago, Monday, March 30, 2015.", True),
        ("Mayor Ana Reyes greets voters in Skerrow.", True),
        ("“Hamilton” star Ana Reyes arrives at the theater.", True),
        ("300 people march past the town hall.", True),
        ("Reyes cuts ribbon at new pier in Skerrow.", False),
        ("Reyes, Novak waiting on pier in Skerrow on Monday.", False),
    ],
)
def test_a_caption_is_told_from_notes(text, expected):
    assert is_finished(text) == expected
