"""Several processes, and several parts of a batch, against one of each."""

import json
import os
import socket
import subprocess
import sys

import pytest
from tiny import generations_of, same_weights

import cutline
from cutline.models.description import read_description

TORCHRUN = ["torch.distributed.run", "--nproc-per-node=2", "--standalone", "--local-addr=127.0.0.1"]
ACCELERATE = ["accelerate.commands.launch", "--multi_gpu", "--num_processes=2"]
# 48 samples in batches of 47 leave one process, or one part, with nothing to do.
UNEVEN = {"batch_size": 47, "epochs": 4}
FIT = "checkpoints/tell-full.resnet.original.seed0"


def launch(launcher, *arguments):
    command = [sys.executable, "-m", *launcher, "-m", "cutline", *arguments]
    loopback = {"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}
    environment = os.environ | loopback | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    return done.stdout


def losses(folder):
    records = read_description(folder).training["losses"]
    return [record[name] for record in records for name in ("train_loss", "val_loss")]


@pytest.fixture(scope="module")
def alone(tiny, tmp_path_factory):
    run, preset = tmp_path_factory.mktemp("alone"), preset_of(tiny)
    cutline.run_study(tiny.corpus.path, run, preset=preset, device="cpu")
    return run


def preset_of(tiny, **training):
    training = UNEVEN | {"optimizer": "bert_adam"} | training
    return tiny.preset_file(decoder={"dropout": 0}, training=training, decoding={"batch_size": 5})


@pytest.mark.slow
def test_accumulation_gives_the_whole_batchs_weights(tiny, alone, tmp_path):
    preset = preset_of(tiny, accumulation=3)
    cutline.train(tiny.corpus.path, tmp_path, model="Tell(full)", preset=preset, device="cpu")
    assert losses(tmp_path) == pytest.approx(losses(alone / FIT), rel=1e-5)
    assert same_weights(tmp_path, alone / FIT, tolerance=1e-4)
    assert not same_weights(tmp_path, alone / FIT)


@pytest.mark.slow
def test_two_processes_run_the_study_that_one_does(tiny, alone, tmp_path):
    printed = launch(
        TORCHRUN,
        "study",
        tiny.corpus.path,
        "-o",
        tmp_path,
        "--preset",
        preset_of(tiny),
        "--device=cpu",
    )
    assert printed.count("Report:") == 1
    assert losses(tmp_path / FIT) == pytest.approx(losses(alone / FIT), rel=1e-5)
    assert same_weights(tmp_path / FIT, alone / FIT, tolerance=1e-4)
    assert generations_of(tmp_path) == generations_of(alone)
    assert (tmp_path / "results.csv").read_text() == (alone / "results.csv").read_text()


@pytest.mark.slow
def test_two_processes_caption_every_photo_once_and_in_order(tiny, alone, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        accelerate = [*ACCELERATE, f"--main_process_port={free.getsockname()[1]}"]
    launch(accelerate, "generate", alone / FIT, tiny.corpus.path, "-o", tmp_path / "two.jsonl")
    cutline.generate(alone / FIT, tiny.corpus.path, tmp_path / "one.jsonl", device="cpu")
    lines = (tmp_path / "two.jsonl").read_text().splitlines()
    assert [json.loads(line)["id"] for line in lines] == [e.id for e in tiny.corpus.index("test")]
    assert lines == (tmp_path / "one.jsonl").read_text().splitlines()
    assert {path.name for path in tmp_path.iterdir()} == {"one.jsonl", "two.jsonl"}


@pytest.mark.slow
@pytest.mark.parametrize("is_imported", [False, True])
def test_two_processes_stop_together_when_time_is_up(tiny, tmp_path, monkeypatch, is_imported):
    monkeypatch.setenv("CUTLINE_CACHE", str(tmp_path / "cache"))
    corpus = tiny.corpus.path if is_imported else tiny.source
    options = "--preset", preset_of(tiny), "--device=cpu", "--max-hours=1e-12"
    with pytest.raises(AssertionError, match="Run the same command to carry on") as stopped:
        launch(TORCHRUN, "study", corpus, "-o", tmp_path / "run", *options)
    assert "RuntimeError" not in str(stopped.value)  # as from a process left waiting
