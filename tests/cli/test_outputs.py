"""A command replaces only its own earlier output."""

import json
from pathlib import Path

import pytest

COMMANDS = {
    "generate": "generate extractive {corpus} -o",
    "score": "score theirs.jsonl --tagger none --per-sample",
    "train": "train {corpus} --model tell --preset {preset} -o",
    "caption": "caption photo.png story.txt --model constant:Model --page",
}
THEIRS = json.dumps({"id": "1", "reference": "A quay.", "generation": "A pier."}) + "\n"


@pytest.fixture
def run(tiny, run_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    tiny.corpus.image(tiny.corpus.index("test")[0].id).save("photo.png")
    Path("theirs.jsonl").write_text(THEIRS)
    Path("story.txt").write_text("Chen opened the library in Norwood.")
    Path("constant.py").write_text(
        "class Model:\n"
        "    mask = '_'\n"
        "    def generate(self, texts, images): return ['A quay.'] * len(texts)\n"
        "    def log_probs(self, texts, images, captions): return [[(0, 7, -1.0)]] * len(texts)\n"
    )

    def run(command, name):
        paths = {"corpus": tiny.corpus.path, "preset": tiny.preset_file()}
        words = [word.format(**paths) for word in COMMANDS[command].split()]
        return run_command(*words, name)

    return run


@pytest.mark.parametrize(
    ("command", "name", "content"),
    [
        ("generate", "other.jsonl", THEIRS.encode()),
        ("score", "keep.csv", b"id,generation\n1,A week's work\n"),
        ("score", "keep.csv", "année,café\n".encode("utf-16")),
        ("score", "keep.jsonl", THEIRS.encode()),
        ("caption", "index.html", b"<!doctype html><title>Our front page</title>"),
    ],
)
def test_another_file_is_kept(run, command, name, content):
    Path(name).write_bytes(content)
    code, out, error = run(command, name)
    assert (code, out, Path(name).read_bytes()) == (2, "", content)
    assert f"{name} exists" in error


@pytest.mark.parametrize(
    ("command", "name"),
    [("generate", "a.jsonl"), ("score", "a.csv"), ("score", "a.jsonl"), ("caption", "a.html")],
)
def test_its_own_output_or_an_empty_file_is_replaced(run, command, name):
    Path(name).touch()
    assert [run(command, name)[0] for _ in range(2)] == [0, 0]


@pytest.mark.parametrize(("first", "second"), [("generate", "score"), ("score", "generate")])
def test_another_commands_output_is_kept(run, first, second):
    assert [run(command, "a.jsonl")[0] for command in (first, second)] == [0, 2]


@pytest.mark.parametrize(
    ("command", "name", "change"),
    [
        ("generate", "a.jsonl", lambda text: text + THEIRS),
        ("generate", "a.jsonl", lambda text: text.replace("}", ', "rating": 4}')),
        ("score", "a.jsonl", lambda text: text.replace("}", ', "rating": 4}')),
        ("score", "a.csv", lambda text: text.replace("generation,", "generation,rating,")),
    ],
)
def test_output_that_somebody_added_to_is_kept(run, command, name, change):
    run(command, name)
    Path(name).write_text(change(Path(name).read_text()))
    assert run(command, name)[0] == 2


def test_somebodys_key_file_does_not_make_a_folder_a_models(run):
    Path("key.txt").write_text("The key to the figures")
    code, _, error = run("train", ".")
    assert (code, Path("key.txt").read_text()) == (2, "The key to the figures")
    assert "key.txt exists" in error
