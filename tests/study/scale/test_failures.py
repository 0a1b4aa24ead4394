"""Jobs that are killed, stopped or starved carry on to the unbroken result."""

import multiprocessing
import os
import random
import signal
import time
from pathlib import Path

import pytest
import torch
from tiny import generations_of, same_weights

import cutline
from cutline.models.news_captioner import NewsCaptioner
from cutline.models.training import trainee as resuming
from cutline.models.training.job import Pacing
from cutline.models.training.trainee import Trainee

FIT = "checkpoints/tell-full.resnet.original.seed0"


@pytest.fixture
def at_step_four(monkeypatch):
    """Has something happen once, as a fit begins that step."""
    forward = Trainee.forward

    def arrange(event):
        def eventful(trainee, parts):
            if trainee.step == 4:
                monkeypatch.setattr(Trainee, "forward", forward)
                event(trainee)
            return forward(trainee, parts)

        monkeypatch.setattr(Trainee, "forward", eventful)

    return arrange


@pytest.fixture
def carries_on(study, unbroken, tmp_path):
    def check(fit=FIT):
        assert (tmp_path / fit / resuming.RESUME_FILE).is_file()
        study(only=[Path(fit).name])
        assert same_weights(tmp_path / fit, unbroken / fit)
        left = {path.name for path in (tmp_path / fit).iterdir()}
        assert left == {"model.json", "model.safetensors"}

    return check


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
@pytest.mark.slow
def test_a_study_killed_at_random_moments_writes_the_same_captions(
    tiny, preset, unbroken, tmp_path
):
    processes = multiprocessing.get_context("forkserver")  # imports once for all the attempts
    slow = ["auto.modeling_auto", "auto.tokenization_auto", "roberta.modeling_roberta"]
    ours = ["cutline.study.studies", "cutline.study.fitting", "cutline.report.views"]
    processes.set_forkserver_preload([*ours, *(f"transformers.models.{name}" for name in slow)])
    moments, kills_in_training = random.Random(0), 0

    def saved():
        stages = f"checkpoints/*/{resuming.RESUME_FILE}", "generations/.*.replies"
        return [set(tmp_path.glob(one)) for one in stages]

    for stage in (0, 1, 0, None):  # in training, in captions, in the next fits' training, never
        job = processes.Process(
            target=cutline.run_study,
            args=(tiny.corpus.path, tmp_path),
            kwargs={"preset": preset, "device": "cpu"},
        )
        before = saved()
        job.start()
        while job.is_alive() and (stage is None or saved()[stage] <= before[stage]):
            time.sleep(0.002)
        job.join(moments.uniform(0, 0.03 if stage == 0 else 0.005))
        job.kill()
        job.join()
        kills_in_training += job.exitcode == -signal.SIGKILL and bool(saved()[0])
    assert job.exitcode == 0
    assert kills_in_training
    assert generations_of(tmp_path) == generations_of(unbroken)
    assert same_weights(tmp_path / FIT, unbroken / FIT)
    assert not list(tmp_path.glob("checkpoints/*/.*"))


@pytest.fixture
def untimed(preset, tmp_path_factory):
    """With no save but those that a stop makes."""
    path = tmp_path_factory.mktemp("preset") / "untimed.toml"
    path.write_text(
        preset.read_text().replace("checkpoint_minutes = 0", "checkpoint_minutes = 999")
    )
    return path


def test_sigterm_saves_first(study, untimed, at_step_four, carries_on):
    at_step_four(lambda _: os.kill(os.getpid(), signal.SIGTERM))
    with pytest.raises(cutline.Interrupted, match="Training is saved"):
        study(preset=untimed, only=["original"])
    carries_on()


def test_max_hours_saves_first(study, untimed, at_step_four, carries_on, monkeypatch):
    now = time.monotonic
    with monkeypatch.context() as patch:
        at_step_four(lambda _: patch.setattr(time, "monotonic", lambda: now() + 3601))
        with pytest.raises(cutline.Interrupted, match="Training is saved"):
            study(preset=untimed, only=["resnet.original"], max_hours=1)
    carries_on()


@pytest.mark.slow
def test_captions_carry_on_from_their_last_save(
    tiny, study, tmp_path, tmp_path_factory, monkeypatch
):
    preset, whole = (
        tiny.quick_preset_file(decoding={"batch_size": 5}),
        tmp_path_factory.mktemp("whole"),
    )
    cutline.run_study(tiny.corpus.path, whole, preset=preset, device="cpu")
    asked, write = [], NewsCaptioner.generate
    monkeypatch.setattr(
        NewsCaptioner, "generate", lambda *call: asked.extend(call[1]) or write(*call)
    )
    with monkeypatch.context() as patch, pytest.raises(cutline.Interrupted, match="--max-hours"):
        patch.setattr(Pacing, "is_out_of_time", property(lambda _: len(asked) > 3 * 5))
        study(preset=preset, max_hours=1)
    assert (len(asked), generations_of(tmp_path)) == (3 * 10, {})
    study(preset=preset)
    assert len(asked) == 3 * 24
    assert generations_of(tmp_path) == generations_of(whole)
    assert not list(tmp_path.glob("generations/.*"))


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_checkpoint_whole(study, at_step_four, carries_on):
    resource = pytest.importorskip("resource")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    at_step_four(lambda _: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, usual[1])))
    try:
        with pytest.raises(cutline.CutlineError, match="Free some disk space"):
            study(only=["resnet.original"])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    carries_on()


@pytest.mark.slow
def test_running_out_of_memory_gives_a_remedy(study, at_step_four, carries_on):
    at_step_four(lambda _: torch.empty(2**60, dtype=torch.uint8))
    with pytest.raises(cutline.CutlineError, match=r"Out of memory.*training\.accumulation"):
        study(only=["resnet.original"])
    carries_on()


@pytest.mark.slow
def test_weights_spoilt_by_a_gradient_are_never_saved(study, at_step_four, carries_on):
    def spoil(trainee):
        next(trainee.model.parameters()).register_hook(lambda gradient: gradient * torch.nan)

    at_step_four(spoil)
    with pytest.raises(cutline.CutlineError, match=r"none.original.seed0: the loss became nan"):
        study(only=["original"])
    carries_on(FIT.replace("resnet", "none"))


@pytest.mark.renders
@pytest.mark.slow
def test_a_fit_that_diverges_stops_no_other(study, at_step_four, unbroken, untimed, tmp_path):
    spoilt = []

    def spoil(trainee):
        spoilt.append(trainee.name)
        next(trainee.model.parameters()).data.fill_(torch.nan)

    at_step_four(spoil)
    with pytest.raises(cutline.CutlineError, match="became nan") as stopped:
        study(preset=untimed)
    assert stopped.value.exit_code == 1
    others = generations_of(unbroken)
    del others[f"{spoilt[0]}.jsonl"]
    assert generations_of(tmp_path) == others
    assert spoilt[0] in (tmp_path / "report.html").read_text().partition("unfinished study")[2]
