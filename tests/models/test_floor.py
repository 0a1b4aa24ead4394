import pytest

from cutline.data.importing import open_corpus
from cutline.formats.records import Sample
from cutline.metrics.overlap import text_statistics
from cutline.models.extractive import floor_caption


@pytest.mark.parametrize(
    ("position", "caption"), [(0, "One."), (1, "One."), (2, "U.S. Sen. Three?")]
)
def test_the_floor_is_the_first_sentence_before_the_photo(position, caption):
    paragraphs = ("One. Two.", "U.S. Sen. Three? Four.", "Five.")
    sample = Sample(
        id="a",
        article_id="a",
        split="test",
        caption="x",
        paragraphs=paragraphs,
        image_position=position,
    )
    assert floor_caption(sample) == caption


@pytest.mark.external
def test_the_floor_has_its_known_score_on_real_photos(shared):
    samples = list(open_corpus(shared / "corpus" / "samples.jsonl").samples("test"))
    scores = text_statistics([[s.caption] for s in samples], [floor_caption(s) for s in samples])
    assert scores["cider"].value() == pytest.approx(12.7, abs=0.05)
