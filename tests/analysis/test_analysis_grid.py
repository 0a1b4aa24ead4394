"""The whole grid of demo-full, on captions that are made up."""

import pytest
from report.fabricated import KEY, PHOTO, TAGGER, TEXT, Desk, keyed, published_rows, row

from cutline.analysis.cells import Cell
from cutline.analysis.labels import under
from cutline.core.errors import InputError

SWAP = under(PHOTO, "same_article_swap")


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk.open(tmp_path_factory.mktemp("desk"), photos=150)


@pytest.fixture(scope="module")
def result(desk):
    return desk.whole_grid()


def finding(result, key):
    return next(one for one in result.findings if one.key == key)


def recall(desk, captions, counts):
    """By a plain count. `counts` takes the sample's number, its evidence and a mention."""
    found = [
        entity.text in {other.text for other in tagged.entities}
        for number, (item, tagged) in enumerate(
            zip(desk.evidence, TAGGER.tag(captions), strict=True)
        )
        for entity in item.caption_entities
        if counts(number, item, entity)
    ]
    return pytest.approx(100 * sum(found) / len(found)), len(found)


def is_offered_name(item, entity):
    return entity.label == "PERSON" and entity.text in {e.text for e in item.context_entities}


@pytest.mark.external
def test_every_published_value_has_exactly_one_defined_row(result, shared):
    ours = keyed(result)
    assert len(ours) == len(result.rows)
    published = published_rows(shared)
    assert len(published) == 366
    for line in published:
        one = ours[tuple(line[name] for name in KEY)]
        assert one.value is not None
        assert one.n > 0


def test_the_figures_have_their_rows(result):
    def cells(table):
        wanted = [one for one in result.rows if (one.table, one.metric) == (table, "cider")]
        assert all(one.low < one.value < one.high for one in wanted)
        return {(one.model, one.vision, one.condition) for one in wanted}

    assert cells("F2") == {
        (model, *input)
        for model in ("Tell(full)", "JoGANIC", "Tell(EG+SA)")
        for input in [("none", "original"), ("resnet", "original"), ("resnet", "incongruent")]
    }
    assert cells("F3") == {
        ("Tell(full)", vision, condition)
        for vision in ("none", "resnet")
        for condition in ("original", "em", "nem", "eo")
    }


def test_each_question_and_control_finds_what_was_planted(result):
    first = [one for one in result.findings if one.model == PHOTO.model]
    assert len(first) < len(result.findings)
    assert {one.key: one.verdict for one in first} == {
        **dict.fromkeys(["benefit", "words", "people", "floor"], "helps"),
        **dict.fromkeys(["random_cover", "people_only", "same_article_swap"], "helps"),
        "harm": "harms",
        "silhouette": "not detected",
    }
    corrected = [one.key for one in first if one.p_adjusted]
    assert corrected == [one.key for one in result.findings[:3]] == ["benefit", "words", "people"]
    people = row(result, "covers", PHOTO, "person_recall_over_cover", "with_people")
    assert finding(result, "people").effect == people.value
    overlap = row(result, "rates", Cell("", "", "", "random_cover"), "people_overlap")
    assert f"{overlap.value:.1f}%" in finding(result, "random_cover").remarks
    # Not "That is": the sentence before it ends on the smallest detectable effect.
    assert finding(result, "people_only").remarks.startswith("The difference is ")


def test_every_probe_has_its_gain_on_names_and_places(result):
    def gain(cell, metric, subset):
        return row(result, "probes", cell, f"{metric}_gain", subset).value

    for measure in [("person_recall", "in_context"), ("place_recall", "all")]:
        kept = {
            name: gain(under(PHOTO, name), *measure) / gain(PHOTO, *measure)
            for name in ("blind", "blank", "cover", "nem", "rd_resnet")
        }
        assert max(kept["blind"], kept["blank"], kept["cover"]) < 0.5
        assert min(kept["nem"], kept["rd_resnet"]) > 0.5


def test_subsets_agree_with_a_plain_count(desk):
    text, photo = desk.captions(0.3), desk.captions(0.7)
    result = desk.study({TEXT: text, PHOTO: photo, SWAP: 0.1})
    names = [sum(e.label == "PERSON" for e in one.entities) for one in TAGGER.tag(text)]
    subsets = {
        ("6", "person_recall", "with_people"): lambda _, i, e: e.label == "PERSON" and i.boxes,
        ("6", "person_recall", "without_people"): lambda _, i, e: (
            e.label == "PERSON" and not i.boxes
        ),
        ("7", "person_recall", "with_people_in_context"): lambda _, i, e: (
            i.boxes and is_offered_name(i, e)
        ),
        ("8", "person_recall", "names_1"): lambda n, i, e: (
            names[n] == 1 and i.boxes and is_offered_name(i, e)
        ),
        ("8", "person_recall", "names_2plus"): lambda n, i, e: (
            names[n] >= 2 and i.boxes and is_offered_name(i, e)
        ),
        ("probes", "place_recall", "all"): lambda _, i, e: e.label in ("GPE", "LOC", "FAC"),
        ("labels", "entity_recall", "label_DATE"): lambda _, i, e: e.label == "DATE",
        ("siblings", "entity_recall", "with_sibling"): lambda _, i, e: desk.has_sibling(i),
    }
    for (table, metric, subset), counts in subsets.items():
        ours = row(result, table, PHOTO, metric, subset)
        assert (ours.value, ours.n) == recall(desk, photo, counts), subset
    buckets = ("names_0", "names_1", "names_2plus")
    sizes = [row(result, "8", PHOTO, "person_recall", bucket).n for bucket in buckets]
    shares = [row(result, "8", TEXT, "name_share", bucket).value for bucket in buckets]
    assert shares == pytest.approx([100 * size / sum(sizes) for size in sizes])
    assert row(result, "8", TEXT, "person_recall", "names_0").value == 0


def test_a_same_article_swap_is_compared_on_its_own_samples(desk):
    captions = desk.captions(0.6)
    result = desk.study({TEXT: 0.1, PHOTO: captions, SWAP: captions})
    swap = finding(result, "same_article_swap")
    assert (swap.effect, swap.n) == (0, sum(map(desk.has_sibling, desk.evidence)))
    assert {one.table for one in result.rows if one.condition == SWAP.condition} == {"siblings"}
    files = {0: desk.write("some", captions, only_siblings=True), 1: desk.write("whole", captions)}
    with pytest.raises(InputError, match="150 captions for"):
        desk.analyse({SWAP: files})


def test_anybodys_model_joins_the_main_tables(desk):
    mine = [Cell("Mine"), Cell("Mine", "clip"), Cell("Mine", "clip", "original", "cover")]
    result = desk.study(dict(zip(mine, [0.2, 0.9, 0.5], strict=True)))
    assert {"2", "5", "6", "7", "8"} <= {one.table for one in result.rows if one.model == "Mine"}
    covered = row(result, "7", mine[2], "person_recall_gain", "with_people_in_context")
    assert covered.train_condition == "original"
    assert covered.low > 0
    assert "with the people covered" in finding(result, "people").sentence
    assert "not trained so" in finding(result, "people").remarks
