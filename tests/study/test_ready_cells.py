"""Generations files made elsewhere, as cells of a study."""

import json

import pytest

import cutline


def write(path, tiny, caption, *, ids=True, drop=0):
    samples = list(tiny.corpus.samples("test"))[drop:]
    lines = [
        {"reference": s.caption, "generation": caption(s)} | ({"id": s.id} if ids else {})
        for s in reversed(samples)
    ]
    path.write_text("\n".join(map(json.dumps, lines)))
    return str(path)


def test_anybodys_captions_get_the_report_without_training(tiny, tmp_path):
    cells = [
        {"file": write(tmp_path / "a", tiny, lambda s: "A photo.", ids=False), "model": "=VLM"},
        {
            "file": write(tmp_path / "b", tiny, lambda s: s.caption),
            "model": "=VLM",
            "vision": "clip",
        },
    ]
    preset = tiny.preset_file(grid=[], generations=cells)
    result = cutline.run_study(tiny.corpus.path, tmp_path / "run", preset=preset, limit=20)
    rouge = {r.vision: r.value for r in result.rows if (r.model, r.metric) == ("=VLM", "rouge_l")}
    assert rouge["clip"] == pytest.approx(100)
    assert rouge["none"] < 20
    assert result.findings[0].verdict == "helps"
    assert not (tmp_path / "run" / "checkpoints").exists()


@pytest.mark.parametrize(
    ("drop", "model", "message"), [(1, "Mine", "no single line"), (0, "Tell(full)", "already has")]
)
def test_a_file_that_does_not_fit_is_refused_before_training(tiny, tmp_path, drop, model, message):
    file = write(tmp_path / "a", tiny, lambda s: "A photo.", drop=drop)
    preset = tiny.preset_file(generations=[{"file": file, "model": model}])
    with pytest.raises(cutline.InputError, match=message):
        cutline.run_study(tiny.corpus.path, tmp_path / "run", preset=preset)
    assert not (tmp_path / "run" / "checkpoints").exists()
