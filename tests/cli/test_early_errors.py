"""Mistakes are caught in a fresh process before torch is even imported."""

import os
import shutil
import subprocess
import sys

import pytest

import cutline

WATCHED = """
import sys
from cutline.cli.main import main
try:
    main()
finally:
    print(*sorted({"torch", "transformers", "spacy", "numpy"} & set(sys.modules)))
"""


def fresh_process(*arguments, **environment):
    command = [sys.executable, "-c", WATCHED, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def assert_refused(process, *phrases):
    assert process.returncode == 2
    assert "torch" not in process.stdout
    assert "Traceback" not in process.stderr
    for phrase in phrases:
        assert phrase in process.stderr


def test_help_imports_nothing_heavy():
    process = fresh_process("--help")
    assert "study" in process.stdout
    assert process.stdout.splitlines()[-1] == ""


def test_every_public_name_loads():
    assert all(getattr(cutline, name).__name__ == name for name in cutline.__all__)


def test_an_unknown_preset(tiny, tmp_path):
    process = fresh_process("study", tiny.source, "-o", tmp_path / "run", "--preset", "gpu")
    assert_refused(process, "Unknown preset 'gpu'", "cpu")
    assert not (tmp_path / "run").exists()


@pytest.mark.slow
def test_a_wrong_image_folder(tiny, tmp_path):
    arguments = ["-o", tmp_path / "run", "--preset", "cpu", "--images", tmp_path]
    assert_refused(fresh_process("study", tiny.source, *arguments), "--images")


@pytest.mark.slow
@pytest.mark.parametrize("command", [["study"], ["train", "--model", "tell"]])
def test_an_empty_split(tiny, tmp_path, command):
    source = shutil.copytree(tiny.source.parent, tmp_path / "source") / tiny.source.name
    source.write_text(source.read_text().replace('"split": "val"', '"split": "train"'))
    process = fresh_process(*command, source, "-o", tmp_path / "run", "--preset", "cpu")
    assert_refused(process, "the val split is empty", "`split` column")


@pytest.mark.slow
def test_an_offline_run_lists_all_that_is_missing(tiny, tmp_path):
    arguments = ["study", tiny.corpus.path, "-o", tmp_path / "run", "--preset", "cpu"]
    process = fresh_process(*arguments, HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(tmp_path / "hub"))
    assert_refused(process, "distilbert/distilroberta-base", "microsoft/resnet-50", "--download")


@pytest.mark.slow
def test_download_prepares_an_offline_run(tiny, tmp_path):
    preset = tiny.preset_file(vision={"resnet": {"name": "resnet18.a1_in1k"}}, tagger="newsroom")
    hub = {"HF_HUB_CACHE": str(tmp_path / "hub")}
    assert "timm/resnet18" in fresh_process("study", "--download", "--preset", preset, **hub).stdout
    arguments = ["study", tiny.corpus.path, "-o", tmp_path / "run", "--preset", preset]
    assert fresh_process(*arguments, HF_HUB_OFFLINE="1", **hub).returncode == 0
    assert (tmp_path / "run" / "report.html").is_file()
