"""METEOR against pycocoevalcap, and with a Java that misbehaves."""

import sys

import numpy as np
import psutil
import pytest

from cutline.core.errors import CutlineError, InputError
from cutline.formats.cleaning import clean
from cutline.metrics import meteor
from cutline.metrics.optional import FurtherMetrics

SAMPLES = [
    (["Mara Quill opened the new library."], "Mara Quill opened the new library."),
    (["The big dog ran home.", "A cat sleeps."], "A large dog runs to its home."),
    (["Fans waited outside the stadium."], "Outside the stadium, supporters were waiting."),
    (["José Brandt's café in 北京."], "Josè Brandt at the café in 南京."),
    (["A harbor ||| at\ndawn."], "The harbor |||\r\nEVAL ||| at\u2028dawn"),
    (["He died as a result of the fire."], "He passed away because of the blaze."),
    (["A quiet street."], ""),
    (["..."], "Nothing alike."),
]


def scorer(references):
    return FurtherMetrics(
        ["meteor"],
        references=references,
        tagger=None,
        matching="tell",
        cleaning="tell",
        corpus=None,
        ids=[],
    )


@pytest.mark.needs("java")
def test_the_set_its_subsets_and_its_samples_score_as_in_pycocoevalcap(monkeypatch):
    from pycocoevalcap.meteor.meteor import Meteor

    references, generations = zip(*SAMPLES, strict=True)
    ours = scorer(references).statistics(generations)["meteor"]
    assert ours.columns[:, 0].any()
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dfile.encoding=UTF-8")
    theirs = Meteor()
    for rows in (range(len(SAMPLES)), [0, 2, 5], [0], [6, 7]):
        whole, each = theirs.compute_score(
            {row: list(map(clean, references[row])) for row in rows},
            {row: [clean(generations[row])] for row in rows},
        )
        subset = ours.where(np.isin(range(len(SAMPLES)), rows))
        assert subset.value() == pytest.approx(100 * whole, abs=1e-9)
        assert ours.per_sample()[list(rows)] == pytest.approx(100 * np.array(each), abs=1e-9)


@pytest.fixture
def java(tmp_path, monkeypatch):
    """Put a Python script in Java's place. Gives the ids of the processes that ran it."""
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    log = tmp_path / "started"

    def install(body):
        (tmp_path / "java").write_text(
            f"#!{sys.executable}\nimport os, sys, time\n'-version' in sys.argv and sys.exit()\n"
            f"print(os.getpid(), file=open({str(log)!r}, 'a'), flush=True)\n{body}"
        )
        (tmp_path / "java").chmod(0o755)
        return lambda: [int(id) for id in log.read_text().split()]

    return install


ANSWERS = """print('[0.001s][warning] from Java')
for line in sys.stdin:
    print(line.count('|'), '0 ' * 22, flush=True)"""


def test_one_process_serves_every_file_and_ends_with_its_owner(java):
    started = java(ANSWERS)
    metrics = scorer([["A dog."]])
    for generation in ("A cat.", "A bird."):
        metrics.statistics([generation])
    (process,) = started()
    assert psutil.pid_exists(process)
    del metrics
    assert not psutil.pid_exists(process)
    scorer([["A dog."]]).statistics(["A cat."])
    assert started() == [process]


def test_bars_and_line_breaks_stay_inside_their_caption(java):
    java(ANSWERS)
    counts = meteor.Meteor().counts([["a ||| b\nc"], ["d", "e"]], ["f\r\n||| g", "h"])
    assert [row[0] for row in counts] == [6, 9]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("time.sleep(60)", "silent"),
        ("sys.exit('Could not reserve enough space')", "Could not reserve"),
        ("sys.stdin.readline(); print('Error: no', flush=True); time.sleep(60)", "Error: no"),
    ],
)
def test_a_java_that_fails_is_an_error_and_is_ended(body, cause, java, monkeypatch):
    started = java(body)
    monkeypatch.setattr(meteor, "SECONDS_FOR_AN_ANSWER", 2 if cause == "silent" else 30)
    program = meteor.Meteor()
    with pytest.raises(CutlineError, match=cause):
        program.counts([["a dog"]], ["more than a pipe holds " * 10_000])
    assert not any(map(psutil.pid_exists, started()))


def test_what_is_missing_is_named(java, monkeypatch):
    with pytest.raises(InputError, match="needs Java"):
        scorer([["A dog."]])
    monkeypatch.setitem(sys.modules, "pycocoevalcap", None)
    with pytest.raises(InputError, match=r"cutline\[meteor\]"):
        scorer([["A dog."]])
