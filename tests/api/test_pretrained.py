"""Whole studies with real pretrained encoders."""

import json

import pytest

import cutline

pytestmark = pytest.mark.slow


def test_the_demo_finds_that_the_picture_names_people(tmp_path):
    result = cutline.run_demo(tmp_path)
    recall = {
        (row.vision, row.condition): row.value
        for row in result.rows
        if row.condition in ("original", "incongruent")
        and (row.model, row.subset, row.metric) == ("Tell(full)", "in_context", "person_recall")
    }
    assert recall["resnet", "original"] >= recall["none", "original"] + 30
    assert recall["resnet", "incongruent"] < recall["none", "original"]


@pytest.mark.external
def test_a_study_runs_on_real_photos(shared, tmp_path, run_command):
    source = shared / "corpus" / "samples.jsonl"
    code, out, _ = run_command("study", source, "-o", tmp_path, "--preset", "cpu", "--limit", 24)
    assert code == 0
    assert "floor" in out
    lines = (tmp_path / "generations" / "tell-full.resnet.original.seed0.jsonl").read_text()
    assert len({json.loads(line)["id"] for line in lines.splitlines()}) == 24
