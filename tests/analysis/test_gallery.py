import re
from html import unescape

import pytest
from report.fabricated import PHOTO, TEXT, Desk

from cutline.report.page import render_page


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk.open(tmp_path_factory.mktemp("desk"))


def test_the_gallery_is_chosen_without_regard_to_scores_or_order(desk):
    result = desk.study({TEXT: 0.4, PHOTO: 0.9})
    other = desk.with_evidence(desk.evidence[::-1]).study({TEXT: 0.9, PHOTO: 0.1})
    ours, theirs = (
        [one.id for one in each._exhibits.gallery.examples if not one.is_extra]
        for each in (result, other)
    )
    assert ours == theirs
    assert len(set(ours)) == 24


def test_the_gallery_marks_entities_and_outcomes(desk):
    result = desk.study({TEXT: 0.0, PHOTO: 1.0})
    evidence = {item.sample.id: item for item in desk.evidence}
    states = set()
    for example in result._exhibits.gallery.examples:
        item = evidence[example.id]
        text, photo = ("".join(span.text for span in one.spans) for one in example.captions)
        assert photo == item.sample.caption
        assert example.outcome == ("same" if text == photo else "helped")
        missed = [one for one in item.caption_entities if one.text not in text]
        assert example.ticks(PHOTO) - example.ticks(TEXT) == len(missed)
        for span in (span for one in example.captions for span in one.spans if span.label):
            assert span.is_right == (span.text in {one.text for one in item.caption_entities})
            assert span.is_in_context == (span.text in {one.text for one in item.context_entities})
            states.add((span.is_right, span.is_in_context))
    assert len(states) == 4


def test_a_rare_outcome_is_topped_up_outside_the_random_sample(desk):
    drawn = {one.id for one in desk.study({TEXT: 1.0})._exhibits.gallery.examples}
    captions = [item.sample.caption * (item.sample.id in drawn) for item in desk.evidence]
    examples = desk.study({TEXT: 1.0, PHOTO: captions})._exhibits.gallery.examples
    assert [(one.outcome, one.is_extra) for one in examples] == (
        [("same", False)] * 24 + [("hurt", True)] * 6
    )


def test_the_count_of_right_entities_is_the_ticks_shown_and_names_its_baseline(desk):
    # Said twice, an entity is recalled once and ticked twice.
    twice = [f"{text} {text}" for text in desk.captions(0.7)]
    page = unescape(render_page(desk.study({TEXT: 0.5, PHOTO: twice}), desk.corpus))
    examples = page.split('<article class="example')[1:]
    assert any("Photo hurt" in example for example in examples)
    for example in examples:
        assert "Tell(full) with the photo, against no photo: CIDEr" in example
        ticks = {
            label: caption.count('<mark class="right')
            for label, caption in re.findall(r"<dt>(.*)</dt>\n(<dd.*)", example)
        }
        assert f"(✓) {ticks['Right photo']} against {ticks['No photo']}<" in example
