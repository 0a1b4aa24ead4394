import json

import pytest
import transformers

import cutline
from cutline.annotate.detector import Detector, DetectorSettings
from cutline.conditions.boxes import area, shared_area
from cutline.corpus.sample import Box
from cutline.importers.importing import open_corpus
from cutline.support import hub

SETTINGS = DetectorSettings(size=320)


@pytest.mark.external
def test_people_are_where_the_librarys_pipeline_finds_them(shared):
    corpus = open_corpus(shared / "corpus" / "samples.jsonl")
    speaker, flasks = (corpus.image(corpus.index("val")[row].id) for row in (0, 32))
    found = Detector(SETTINGS).detect({"speaker": lambda: speaker, "flasks": lambda: flasks})
    assert found["flasks"] == ()

    pipeline = transformers.pipeline("object-detection", str(hub.fetch(SETTINGS.name)))
    [person] = [
        item["box"] for item in pipeline(speaker, threshold=0.9) if item["label"] == "person"
    ]
    corners = zip(person.values(), speaker.size * 2, strict=True)
    expected = [Box(*(pixels / side for pixels, side in corners))]
    assert shared_area(found["speaker"], expected) / area([*found["speaker"], *expected]) > 0.85

    # Known pixels are never loaded again, nor the model.
    again = Detector(SETTINGS)
    assert again.detect({"speaker": None}) == {"speaker": found["speaker"]}
    assert "_loaded" not in vars(again)


def test_supplied_boxes_are_used_and_only_the_rest_detected(tiny, tmp_path, monkeypatch):
    records = [json.loads(line) for line in tiny.source.read_text().splitlines()]
    del records[-1]["boxes"]
    (source := tmp_path / "some.jsonl").write_text("\n".join(map(json.dumps, records)))
    asked = []
    monkeypatch.setattr(Detector, "_people_in", lambda *call: asked.append(1) or [[0, 0, 1, 1]])
    preset = tiny.preset_file(detector={"threshold": 0.123})
    *_, last = cutline.conditioned_samples(
        source, condition="cover", preset=preset, images=tiny.source.parent
    )
    assert len(asked) == 1
    assert last.image.getcolors() == [(96 * 96, (255, 255, 255))]
