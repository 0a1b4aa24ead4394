import cProfile

import pytest

from cutline.desk.text import lexicon
from cutline.desk.text.names import read
from cutline.desk.text.people import Person, people_in

STORY = (
    "Protesters filled Dunmore Town Hall as Sen. Mara Quill arrived from San Diego.",
    "Tom Oyelaran, 58, the harbourmaster, met her. General Motors said nothing.",
    '"It is late," Oyelaran said. Oyelaran, who sails, thanked Police Chief Kim Min-jun.',
    "Ana Reyes, president and chief executive of the port, read a book by author Stephen King.",
)


def test_the_cast_is_the_people_with_what_the_story_says_of_them():
    people = people_in(STORY)
    introduced = "Tom Oyelaran, 58, the harbourmaster, met her."
    assert people[0] == Person("Tom Oyelaran", "", "the harbourmaster", 58, introduced)
    assert [(one.title, one.name, one.role) for one in people[1:]] == [
        ("Sen.", "Mara Quill", ""),
        ("Police Chief", "Kim Min-jun", ""),
        ("", "Ana Reyes", "president and chief executive of the port"),
        ("author", "Stephen King", ""),
    ]


@pytest.mark.parametrize(
    ("word", "is_common", "is_title"),
    [
        ("Protesters", True, False),
        ("Obama", False, False),
        ("Friday", False, False),
        ("Harbourmaster", True, True),
        ("Sgt.", False, True),
    ],
)
def test_the_lexicon(word, is_common, is_title):
    assert (lexicon.is_common(word), lexicon.is_title(word)) == (is_common, is_title)


def test_lemmas():
    assert list(map(lexicon.lemma, ["Hoses", "spoke", "Oyelaran"])) == ["hose", "speak", "oyelaran"]


def test_reading_one_sentence_takes_work_in_proportion_to_it():
    def calls(count):
        with cProfile.Profile() as profile:
            names = read("and Mayor Mara Quill, 40, said so " * count).names
        assert [one.titles[0].end for one in names] == [one.start - 1 for one in names]
        return sum(entry.callcount for entry in profile.getstats())

    calls(1)
    assert calls(800) < 4.6 * calls(200)
