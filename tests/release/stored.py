"""What a release stored: its archive, and the jobs that made it and take it up again.

Only the public surface is used here, so that these tests outlive any change to the internals.
"""

import io
import json
import os
import sys
import tarfile
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import huggingface_hub.constants
import pytest

import cutline

HERE = Path(__file__).parent
ARCHIVE, EXPECTED, SURFACE = "stored.tar.xz", "expected.json", "surface.json"
RELEASES = sorted(
    {file.parent.name for name in (ARCHIVE, SURFACE) for file in HERE.glob(f"*/{name}")}
)
ROOT = b"@ROOT@"
"""Stands for the folder that the archive is unpacked into."""
LONG_AGO = 1_000_000_000
KEPT = "Kept: "
"""Put before each stored caption. No model writes it, so one that is asked for again loses it."""
KEPT_LOSS = 123.0
"""Likewise, the first training loss of an unfinished checkpoint."""
MODULE = "own_models"
COUNTING, CHOOSER = f"{MODULE}:Counting", f"{MODULE}:Chooser"


def pack(root, archive):
    private = [str(place).encode() for place in (root.parent, HERE.parents[1], Path.home())]
    private.append(f"{tempfile.gettempdir()}/".encode())
    with tarfile.open(archive, "w:xz", preset=9) as packed:
        for file in sorted(filter(Path.is_file, root.rglob("*"))):
            content = file.read_bytes().replace(str(root).encode(), ROOT)
            if ROOT in content and file.suffix not in (".json", ".toml"):
                raise ValueError(f"{file} holds a path that could not be put back")
            if found := [path for path in private if len(path) > 1 and path in content]:
                raise ValueError(f"{file} holds a path of this machine: {found}")
            member = tarfile.TarInfo(file.relative_to(root).as_posix())
            member.size = len(content)
            packed.addfile(member, io.BytesIO(content))


def unpack(archive, root):
    with tarfile.open(archive) as packed:
        packed.extractall(root, filter="data")
    for file in filter(Path.is_file, root.rglob("*")):
        if file.suffix in (".json", ".toml"):
            file.write_bytes(file.read_bytes().replace(ROOT, root.as_posix().encode()))
        os.utime(file, (LONG_AGO, LONG_AGO))


@contextmanager
def working_in(root):
    """With the folder's own models and hub cache, and no network.

    The key of a checkpoint's replies holds its encoders' names, and a folder's name is absolute.
    So the checkpoints that have replies name their encoders by hub id, and can be moved.
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        patch.syspath_prepend(root)
        patch.setattr(sys, "dont_write_bytecode", True)
        patch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(root / "hub"))
        patch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
        try:
            yield __import__(MODULE)
        finally:
            sys.modules.pop(MODULE, None)


def run(job, **changes):
    """A job is a public function's name and arguments. On the CPU, as it was recorded."""
    arguments = job | changes
    return getattr(cutline, arguments.pop("call"))(**arguments, device="cpu")


def generate(job, folder):
    """The captions of a checkpoint that `job` trained."""
    factory = CHOOSER if job["model"] == "Chooser" else None
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch) / "captions.jsonl"
        return captions(cutline.generate(folder, "corpus", output, factory=factory, device="cpu"))


def lines(file):
    return [json.loads(line) for line in Path(file).read_text(encoding="utf-8").splitlines()]


def captions(file):
    return {line["id"]: line["generation"] for line in lines(file)}


def cells(folder):
    """Each generations file's captions, but for the floor's, which no model writes."""
    files = sorted(Path(folder, "generations").glob("[!.]*.jsonl"))
    return {file.stem: captions(file) for file in files if file.stem != "floor"}


def log_probs(file):
    return {line["id"]: sum(nats for *_, nats in line["log_probs"]) for line in lines(file)}


def losses(folder):
    described = json.loads(Path(folder, "model.json").read_bytes())
    return described["training"]["losses"]


def keys(folder):
    """Of the fits, whether `train` or a study made them."""
    files = [*Path(folder).glob("key.txt"), *sorted(Path(folder).glob("keys/checkpoints/*.txt"))]
    return {file.as_posix(): file.read_text() for file in files}


def corpus_content():
    stats = cutline.corpus_stats("corpus", counts_only=True)
    counts = ("name", "is_generated", "fingerprint", "samples", "articles", "images")
    content = {name: getattr(stats, name) for name in counts}
    for split in stats.samples:
        content[split] = 0
        for one in cutline.conditioned_samples("corpus", split=split, preset="train.toml"):
            text = json.dumps([one.id, one.article_id, one.text, one.caption])
            content[split] = zlib.crc32(text.encode() + one.image.tobytes(), content[split])
    return content
