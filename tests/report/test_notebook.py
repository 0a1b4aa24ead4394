"""Results as data frames and as HTML, and the manual's notebook."""

import io
import json
import re
import sys
from dataclasses import replace
from pathlib import Path

import pandas
import pytest
from PIL import Image
from report.fabricated import FIRST_STUDY, Desk

import cutline
from cutline.analysis import result_files
from cutline.analysis.cells import Cell
from cutline.report import scores as score_formats

MARKUP = "<script>alert(1)</script>"
MANUAL = Path(__file__).resolve().parents[2] / "docs" / "api.md"


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    return Desk.open(tmp_path_factory.mktemp("desk"), photos=40)


@pytest.fixture(scope="module")
def comparison(desk):
    files = [desk.write(str(accuracy), desk.captions(accuracy)) for accuracy in (0.2, 0.5, 0.9)]
    return cutline.compare(*files, tagger="newsroom")


def assert_same(frame, text):
    written = pandas.read_csv(io.StringIO(text), dtype={"table": str}).drop(
        columns="format_version"
    )
    pandas.testing.assert_frame_equal(frame.replace("", float("nan")), written)


def test_frames_are_the_csv_files(desk, comparison):
    for result in (comparison, comparison.baseline):
        assert_same(result.to_pandas(), score_formats.render_csv(result))
    study = desk.study(FIRST_STUDY)
    assert_same(study.to_pandas(), result_files.render_csv(study))
    findings = study.to_pandas("findings")
    assert list(findings.verdict) == [finding.verdict for finding in study.findings]
    assert list(replace(study, findings=()).to_pandas("findings")) == list(findings)


def test_any_metric_is_shown(comparison):
    scores = replace(comparison.baseline, metrics={"later": cutline.Estimate(12.345, 1, 20)})
    assert list(scores.to_pandas().metric) == ["later"]
    assert re.search("later.*12.35.*1.00 to 20.00", scores._repr_html_())


def test_a_comparison_shows_each_systems_differences(comparison):
    shown = comparison._repr_html_().split("<table")[1:]
    for table, contrast in zip(shown, comparison.comparisons, strict=True):
        assert f"{contrast.metrics['cider'].difference:+.2f}".replace("-", "−") in table


def test_text_stays_text_and_generated_data_says_so(desk, comparison):
    study = desk.study({Cell(MARKUP): 0.5}, dataset=MARKUP, notes=(MARKUP,))
    stats = replace(cutline.corpus_stats(desk.corpus.path, counts_only=True), name=MARKUP)
    scores = replace(comparison.baseline, file=MARKUP, notices=(MARKUP,))
    words = (cutline.Effect(MARKUP, 0, 1, 0.5),)
    problems = (cutline.Problem("title", "error", MARKUP),)
    draft = cutline.Draft(caption=MARKUP, model=MARKUP, problems=problems, is_cut_off=True)
    others = (scores, replace(comparison, baseline=scores), replace(draft, words=words))
    for result in (study, stats, *others):
        assert "<script" not in (shown := result._repr_html_())
        assert "&lt;script" in shown
    for result in (study, stats):
        assert "Generated data" in result._repr_html_()
        assert result.to_pandas().is_generated.all()
    assert stats.to_pandas().set_index("measure").value["test_samples"] == 40
    real = replace(study, provenance=replace(study.provenance, is_generated=False))
    assert "Generated data" not in real._repr_html_()


def test_without_pandas_the_extra_is_named(comparison, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(cutline.CutlineError, match=r"cutline\[notebook\]"):
        comparison.to_pandas()


def test_the_manuals_notebook_runs(desk, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("matplotlib.figure.Figure.draw", lambda *_: None)
    Image.new("RGB", (40, 30)).save("photo.jpg")
    cutline.probe("extractive", desk.corpus.path, "runs/mine", conditions=["em"])
    section = MANUAL.read_text("utf-8").partition("## In a notebook")[2].partition("\n## ")[0]
    names = {}
    for cell in re.findall(r"```python\n(.*?)```", section, re.S):
        exec(cell, names)
    assert names["captions"] == [names["draft"].caption] * 2
    assert "Mara Quill" in names["draft"].caption
    assert len(names["cider"]) > 1
    assert json.loads(names["findings"].to_json())["verdict"]
