"""What each release stored still opens, and no work in it is done again. See record.py."""

import json
import shutil
from pathlib import Path

import pytest
from release import stored
from release.stored import HERE, KEPT, KEPT_LOSS, RELEASES, run

import cutline

SPOT_CHECKS = 3  # cutline cannot see the weights of a user's model, so it asks for a few again
pytestmark = pytest.mark.slow_unless(release="59c7ae9")


def expected_of(release):
    return json.loads((HERE / release / stored.EXPECTED).read_bytes())


def each(part, but=()):
    cases = [
        pytest.param(release, case, id=f"{release}-{name}")
        for release in RELEASES
        for name, case in expected_of(release)[part].items()
        if f"{release}-{name}" not in but
    ]
    return pytest.mark.parametrize(("release", "case"), cases)


def only(*path):
    def case_of(release):
        found = expected_of(release)
        for name in path:
            found = found[name]
        return pytest.param(release, found, id=release)

    return pytest.mark.parametrize(("release", "case"), list(map(case_of, RELEASES)))


@pytest.fixture(autouse=True)
def own(release, tmp_path):
    """Works in the unpacked release, and gives its module of a user's models."""
    stored.unpack(HERE / release / stored.ARCHIVE, tmp_path)
    with stored.working_in(tmp_path) as module:
        yield module


def state(folder, pattern="*.safetensors"):
    files = filter(Path.is_file, Path(folder).rglob(pattern))
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in files}


def assert_same(captions, expected, kept=0):
    """None stands for a caption that rounding could change. The first `kept` are stored ones."""
    assert list(captions) == list(expected)
    marks = [caption.startswith(KEPT) for caption in captions.values()]
    assert marks == [row < kept for row in range(len(marks))]
    steady = {id: caption for id, caption in expected.items() if caption is not None}
    assert {id: captions[id].removeprefix(KEPT) for id in steady} == steady


@only("corpus")
def test_a_corpus_opens(case):
    before = state("corpus", "*")
    assert stored.corpus_content() == case
    assert state("corpus", "*") == before


@each("finished")
def test_a_finished_checkpoint_is_not_trained_again_and_writes_the_same(case):
    folder = case["job"]["output"]
    before = state(folder)
    run(case["job"])
    assert state(folder) == before
    assert (stored.keys(folder), stored.losses(folder)) == (case["keys"], case["losses"])
    assert_same(stored.generate(case["job"], folder), case["captions"])


@each("unfinished")
def test_an_unfinished_checkpoint_carries_on_as_if_never_stopped(case):
    folder = run(case["job"])
    first, *later = case["losses"]
    for found, expected in zip(
        stored.losses(folder), [first | {"train_loss": KEPT_LOSS}, *later], strict=True
    ):
        assert {name: found[name] for name in expected} == pytest.approx(expected, rel=5e-4)
    assert stored.keys(case["job"]["output"]) == case["keys"]
    assert not (folder / "resume.safetensors").exists()
    assert_same(stored.generate(case["job"], folder), case["captions"])


def study_again(case):
    before = state("study")
    assert not run(case["job"]).provenance.missing
    assert stored.keys("study") == case["keys"]
    assert not list(Path("study").glob("superseded/*/checkpoints"))
    assert state("study") == before
    cells = stored.cells("study")
    assert cells.keys() == case["cells"].keys()
    return cells


@only("study")
def test_a_study_writes_only_the_rest_of_its_half_written_cell(case):
    for name, captions in study_again(case).items():
        assert_same(captions, case["cells"][name], case["kept"][name])


@pytest.mark.slow
@only("study")
def test_a_studys_checkpoints_write_the_same_captions_afresh(case):
    # Wherever a release keeps its captions, it is not among these.
    for path in Path("study").iterdir():
        if path.name not in ("checkpoints", "keys", "run.json"):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, captions in study_again(case).items():
        assert_same(captions, case["cells"][name])


@each("probes", but=["cc8ad53-extractive"])
def test_a_probe_is_rebuilt_from_its_replies(case, own):
    folder, is_own = Path(case["job"]["output"]), case["job"]["model"] == stored.COUNTING
    shutil.rmtree(folder / "generations")
    run(case["job"])
    assert len(own.ASKED) <= SPOT_CHECKS
    cells = stored.cells(folder)
    assert cells.keys() >= case["cells"].keys()
    for name, captions in case["cells"].items():
        assert_same(cells[name], captions, 0 if is_own else len(captions))


@pytest.mark.parametrize("release", ["cc8ad53"])
def test_an_earlier_extractives_run_opens_and_is_never_mixed_with_todays(release):
    # It chooses its sentence differently now, so the stored replies are another model's.
    case = expected_of(release)["probes"]["extractive"]
    folder = Path(case["job"]["output"])
    assert cutline.load_run(folder).rows
    replies, old_cells = (folder / "replies.jsonl").read_bytes(), stored.cells(folder)
    assert KEPT.encode() in replies
    run(case["job"])
    run(case["job"], output="new")
    assert stored.cells(folder) == stored.cells("new")
    [aside] = folder.glob("superseded/*/replies.jsonl")
    assert aside.read_bytes() == replies
    assert old_cells in map(stored.cells, folder.glob("superseded/*"))


@pytest.mark.slow
@only("probes")
def test_a_new_probe_shows_a_model_the_same_letters_and_pixels(case, own):
    # Otherwise old replies and new ones would answer different questions in one table.
    cells = case["own"]["cells"] | case["own, other conditions"]["cells"]
    conditions = {name.split(".")[1] for name in cells} - {"original", "repeat"}
    run(case["own"]["job"], output="new", conditions=sorted(conditions))
    assert len(own.ASKED) > SPOT_CHECKS
    found = stored.cells("new")
    assert {name: found.get(name) for name in cells} == cells


@only("probes", "trained")
def test_a_checkpoint_gives_the_same_log_probabilities_afresh(case):
    # Finer than captions, which a small change to an encoder or a layer may leave as they were.
    run(case["job"], output="new")
    found = stored.log_probs("new/generations/own.original.seed0.jsonl")
    assert found == pytest.approx(case["log_probs"], rel=1e-4)


@only()
def test_generate_carries_on_with_a_checkpoint(case):
    stopped, captions = case["generate"]["trained"], case["finished"]["vision"]["captions"]
    assert_same(stored.captions(run(stopped["job"])), captions, stopped["kept"])


@only("generate", "own")
def test_generate_carries_on_with_a_users_model(case, own):
    assert_same(stored.captions(run(case["job"])), case["captions"])
    left = len(case["captions"]) - case["kept"]
    assert left <= len(own.ASKED) <= left + SPOT_CHECKS < len(case["captions"])
