"""What runs no model does not wait seconds for torch."""

import json
import subprocess
import sys
from urllib.request import urlopen

import pytest
from PIL import Image


@pytest.mark.parametrize(
    "command",
    [
        "score captions.jsonl --tagger none",
        "check photos",
        "apply review.csv",
        "desk photos --model extractive",
    ],
)
def test_it_imports_no_torch(command, tmp_path):
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (32, 32)).save(tmp_path / "photos" / "quay.jpg")
    (tmp_path / "review.csv").write_text("photo,generation,approved\nphotos/quay.jpg,A quay.,yes\n")
    lines = [{"id": id, "reference": "A quay at dawn.", "generation": "A quay."} for id in "ab"]
    (tmp_path / "captions.jsonl").write_text("\n".join(map(json.dumps, lines)))
    python = [sys.executable, "-X", "importtime", "-m", "cutline", *command.split()]
    with (
        (log := tmp_path / "log").open("w") as errors,
        subprocess.Popen(python, cwd=tmp_path, stdout=subprocess.PIPE, stderr=errors) as running,
    ):
        if command.startswith("desk"):
            try:
                assert urlopen(running.stdout.readline().decode()).status == 200
            finally:
                running.terminate()
        else:
            assert running.wait() == 0, log.read_text()[-500:]
    imported = {line.rpartition("|")[2].strip() for line in log.read_text().splitlines()}
    assert "cutline.core.errors" in imported
    assert imported.isdisjoint({"torch", "transformers", "spacy"})
