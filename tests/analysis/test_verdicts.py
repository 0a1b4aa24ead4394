"""What a verdict may claim, and what it must say of its own limits."""

import re
from dataclasses import replace

import pytest
from report.fabricated import FIRST_STUDY, PHOTO, TEXT, WRONG, Desk, row

from cutline.analysis.cells import Cell
from cutline.analysis.labels import under

BLANK, COVER, ELSEWHERE = (under(PHOTO, name) for name in ("blank", "cover", "random_cover"))


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk.open(tmp_path_factory.mktemp("desk"), photos=150)


def findings(result):
    return {one.key: one for one in result.findings}


def table(result, key):
    return next(one for one in result._exhibits.tables if one.key == key)


@pytest.mark.parametrize("control", [BLANK, under(PHOTO, "blind"), WRONG])
def test_a_gain_that_a_control_matches_is_undetermined(desk, control):
    found = findings(desk.study({TEXT: 0.3, PHOTO: 0.8, control: desk.captions(0.8, 1)}))
    assert {one.verdict for one in found.values()} == {"undetermined"}
    assert "may not be the cause" in found["benefit"].answer
    assert found["benefit"].low > 0


def test_unrelated_cells_change_no_verdict_and_no_p_value(desk):
    truth = [item.sample.caption for item in desk.evidence]
    pair = {TEXT: [""] * 6 + truth[6:], PHOTO: truth}
    unknown = desk.with_evidence([replace(item, boxes=None, rates={}) for item in desk.evidence])
    alone, among = findings(unknown.study(pair)), findings(desk.study(pair | {COVER: 0.1}))
    assert "people" in among.keys() - alone.keys()
    assert among["people"].p < among["benefit"].p
    assert all(among[key] == alone[key] for key in alone)
    assert alone["benefit"].p_adjusted == pytest.approx(3 * alone["benefit"].p)
    assert len(re.findall(r"\bp [=≤]", alone["benefit"].sentence)) == 1


@pytest.mark.parametrize(
    ("elsewhere", "verdict", "answer"),
    [
        (None, "helps", "covering elsewhere was not tried"),
        (0.9, "helps", "Seeing the people helps"),
        (0.3, "undetermined", "so may covering any area"),
    ],
)
def test_seeing_the_people_is_claimed_only_against_a_random_cover(desk, elsewhere, verdict, answer):
    cells = {TEXT: 0.3, PHOTO: 0.9, COVER: 0.3} | ({ELSEWHERE: elsewhere} if elsewhere else {})
    people = findings(desk.study(cells))["people"]
    assert people.verdict == verdict
    assert answer in people.answer


@pytest.mark.parametrize(("only_in_context", "said"), [(True, "most"), (False, "not detectably")])
def test_the_context_is_singled_out_only_if_it_gains_more(desk, only_in_context, said):
    def caption(item):
        known = {entity.text for entity in item.context_entities}
        names = (entity.text for entity in item.caption_entities)
        return " and ".join(name for name in names if name in known or not only_in_context)

    cells = {TEXT: [""] * len(desk.evidence), PHOTO: list(map(caption, desk.evidence))}
    words = findings(desk.study(cells))["words"]
    assert words.verdict == "helps"
    assert said in words.answer


@pytest.mark.slow
def test_table_8_regresses_to_the_mean_and_its_companions_do_not(desk):
    def sometimes_silent(name):
        kept = zip(desk.captions(1), desk.captions(0.5, name), strict=True)
        return [truth * (truth == drawn) for truth, drawn in kept]

    cells = {
        cell: {seed: sometimes_silent(f"{cell} {seed}") for seed in range(3)}
        for cell in (TEXT, PHOTO, BLANK)
    }
    result = desk.study(cells)
    assert row(result, "8", PHOTO, "person_recall_gain", "names_0").low > 20
    assert "regression to the mean" in table(result, "8").note
    for key, metric in (("8_other_seed", "gain"), ("8_control", "over_blank")):
        found = row(result, key, PHOTO, f"person_recall_{metric}", "names_0")
        assert found.low < 0 < found.high
    absent = {one.key: one.needs for one in desk.study(FIRST_STUDY)._exhibits.absent}
    assert "--seeds 2" in absent["8_other_seed"]
    assert "blank" in absent["8_control"]


@pytest.mark.slow
def test_what_is_said_of_seeds_and_training_is_true_of_the_run(desk):
    two = {0: 0.9, 1: 0.8}
    tested = Cell(PHOTO.model, PHOTO.vision, "original", "cover")
    mixed = desk.study({TEXT: 0.3, PHOTO: two, tested: two})
    assert findings(mixed)["benefit"].answer == "The photo helps (one training seed)."
    assert "seed" not in findings(mixed)["people"].answer
    assert "1 to 2 training seeds" in mixed._exhibits.uncertainty
    assert "No model was trained on the changed" in table(mixed, "6").note
    assert "was trained on them too" in table(desk.study({PHOTO: 0.5, COVER: 0.5}), "6").note
    assert "trained" not in table(desk.study({PHOTO: 0.5}), "6").note


def test_a_share_of_the_gain_has_an_interval_or_is_not_given(desk):
    result = desk.study({TEXT: 0.2, PHOTO: 0.9, BLANK: 0.5})
    remarks = findings(result)["benefit"].remarks
    part, whole = (row(result, "3", cell, "cider_gain").value for cell in (BLANK, PHOTO))
    value, low, high = map(int, re.search(r"(\d+)% \((\d+)% to (\d+)%\) of", remarks).groups())
    assert low < value == round(100 * part / whole) < high
    same = desk.captions(0.5)
    undetected = {TEXT: same, PHOTO: desk.captions(1)[:2] + same[2:], BLANK: 0.9}
    benefit = findings(desk.study(undetected))["benefit"]
    assert benefit.low <= 0 < benefit.effect
    assert "full gain" not in benefit.remarks


def test_a_few_copied_captions_are_seen_to_carry_a_result(desk):
    text = desk.captions(0)
    photo = desk.captions(1)[:9] + text[9:]
    result = desk.study({TEXT: text, PHOTO: photo})
    found = {one.metric: one for one in result.rows if one.table == "concentration"}
    assert (found["share_better"].value, found["share_worse"].value) == (pytest.approx(6), 0)
    assert (found["top_share"].n, found["top_share"].value) == (3, pytest.approx(35, abs=3))
    gain, rest = findings(result)["benefit"], found["cider_without_top"].value
    assert rest == pytest.approx(gain.effect * 150 * (1 - found["top_share"].value / 100) / 147)
    assert "comes from 3 photos of 150" in gain.remarks


def test_a_recall_of_0_or_100_has_an_interval_with_width(desk):
    result = desk.study({TEXT: ["Nobody."] * len(desk.evidence), PHOTO: 1.0})
    none, every = (row(result, "2", cell, "person_recall") for cell in (TEXT, PHOTO))
    gain = row(result, "2", PHOTO, "person_recall_gain")
    assert none.low == none.value == 0 < none.high < 6
    assert 94 < every.low < every.value == every.high == 100
    assert 88 < gain.low < gain.value == gain.high == 100
