import pytest

from cutline.formats.records import Entity
from cutline.metrics.entities import entity_statistics, matches, recall

MARA, JOSE = Entity("Mara Quill", "PERSON"), Entity("José Brandt", "PERSON")
DUNMORE, FRIDAY = Entity("Dunmore", "GPE"), Entity("Friday", "DATE")


def values(references, generations, matching="tell"):
    return {n: s.value() for n, s in entity_statistics(references, generations, matching).items()}


def test_mentions_are_pooled_and_matched_within_their_own_sample():
    references = [[MARA, DUNMORE, FRIDAY], [JOSE], []]
    generations = [[MARA, DUNMORE, JOSE], [MARA], [DUNMORE]]
    assert values(references, generations) == pytest.approx(
        {
            "entity_precision": 40,
            "entity_recall": 50,
            "person_precision": 100 / 3,
            "person_recall": 50,
        }
    )
    assert recall(references, generations).count() == 4


def test_repeats_each_count_and_are_not_clipped():
    scores = entity_statistics([[DUNMORE]], [[DUNMORE, DUNMORE]])
    assert (scores["entity_precision"].value(), scores["entity_precision"].count()) == (100, 2)
    assert (scores["entity_recall"].value(), scores["entity_recall"].count()) == (100, 1)


def test_nothing_generated_leaves_precision_undefined():
    assert values([[DUNMORE]], [[]]) == {
        "entity_precision": None,
        "entity_recall": 0,
        "person_precision": None,
        "person_recall": None,
    }


@pytest.mark.parametrize(
    ("matching", "expected"),
    [("tell", [1, 0, 0, 0]), ("text", [1, 1, 0, 0]), ("lenient", [1, 1, 1, 0])],
)
def test_the_three_matchings(matching, expected):
    mentions = [
        Entity("Jose\u0301\r\nBrandt", "PERSON", 5, 18),
        Entity("José Brandt", "ORG"),
        Entity("jose brandt", "PERSON"),
        Entity("Brandt", "PERSON"),
    ]
    assert matches(mentions, [JOSE], matching) == expected


def test_person_scores_need_the_label_on_both_sides_whatever_the_matching():
    scores = values([[MARA]], [[Entity(MARA.text, "ORG")]], "lenient")
    assert (scores["entity_recall"], scores["person_recall"]) == (100, 0)
