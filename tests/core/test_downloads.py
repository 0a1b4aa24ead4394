"""Sharded and interrupted downloads, from a stand-in for the hub that fills a real cache."""

import json

import huggingface_hub
import pytest
from huggingface_hub.utils import filter_repo_objects

from cutline import InputError
from cutline.core import hub
from cutline.core.files import digest, file_digest

NAME = "owner/model"
USUAL, QWEN = "model-0000{}-of-00002.safetensors", "model.safetensors-0000{}-of-00002.safetensors"


def sharded(pattern):
    shards = {f"layer{number}": pattern.format(number) for number in (1, 2)}
    data = {"config.json": "{}", hub.INDEX: json.dumps({"weight_map": shards})}
    return dict.fromkeys(shards.values(), "weights") | data | {"tokenizer.json": "{}"}


def written(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return str(folder)


class Hub:
    def __init__(self, cache):
        self.folder, self.main = cache / "models--owner--model", "a" * 40
        self.files, self.allowance = {}, 99

    def snapshot_download(self, name, *, allow_patterns, ignore_patterns, revision=None):
        (folder := self.folder / "snapshots" / (revision or self.main)).mkdir(0o777, True, True)
        if revision is None:
            (self.folder / "refs").mkdir(exist_ok=True)
            (self.folder / "refs/main").write_text(self.main)
        patterns = {"allow_patterns": allow_patterns, "ignore_patterns": ignore_patterns}
        for file in filter_repo_objects(self.files, **patterns):
            if not (folder / file).exists():
                if not self.allowance:
                    raise ConnectionError
                self.allowance -= 1
                (folder / file).write_text(self.files[file])
        return str(folder)


@pytest.fixture
def remote(tmp_path, monkeypatch):
    stand_in = Hub(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub, "is_offline_mode", lambda: False)
    monkeypatch.setattr(huggingface_hub, "snapshot_download", stand_in.snapshot_download)
    return stand_in


@pytest.mark.parametrize("pattern", [USUAL, QWEN])
@pytest.mark.parametrize("arrived", range(5))
def test_a_download_resumes_wherever_it_stopped(remote, pattern, arrived):
    unwanted = {"pytorch_model.bin": "", "consolidated.safetensors": "", "modeling.py": ""}
    remote.files, remote.allowance = unwanted | sharded(pattern), arrived
    with pytest.raises(InputError, match="could not be downloaded"):
        hub.fetch(NAME)
    assert hub.local_folder(NAME) is None
    remote.allowance = 99
    assert (hub.fetch(NAME, weights=False) / "tokenizer.json").is_file()
    assert {file.name for file in hub.fetch(NAME).iterdir()} == set(sharded(pattern))


def test_a_download_is_finished_at_the_commit_that_it_began_at(remote):
    remote.files = sharded(USUAL)
    before, remote.main = hub.revision(NAME), "b" * 40
    assert hub.fetch(NAME).name == hub.revision(NAME) == before


def test_offline_the_missing_shard_is_named(remote, monkeypatch):
    remote.files = sharded(QWEN)
    (hub.fetch(NAME) / QWEN.format(2)).unlink()
    monkeypatch.setattr(huggingface_hub, "is_offline_mode", lambda: True)
    with pytest.raises(InputError, match=f"1 of its 2 shards, such as {QWEN.format(2)}"):
        hub.fetch(NAME)


def test_a_folders_missing_shard_is_named(tmp_path):
    assert hub.fetch(written(tmp_path, sharded(USUAL))) == tmp_path
    (tmp_path / USUAL.format(1)).unlink()
    with pytest.raises(InputError, match=USUAL.format(1)):
        hub.fetch(str(tmp_path))


@pytest.mark.parametrize("pattern", [USUAL, QWEN])
def test_a_folders_revision_is_a_digest_of_its_shards_and_data(tmp_path, pattern):
    name, files = written(tmp_path, sharded(pattern)), sorted(tmp_path.iterdir())
    assert hub.revision(name) == digest([(file.name, file_digest(file)) for file in files])


@pytest.mark.parametrize("index", ["{", "[]", '{"weight_map": {"a": "pytorch_model.bin"}}'])
def test_an_index_must_name_safetensors(tmp_path, index):
    files = {"config.json": "{}", hub.INDEX: index, "pytorch_model.bin": ""}
    with pytest.raises(InputError, match="not a list of safetensors"):
        hub.fetch(written(tmp_path, files))
