"""Pin a release: what it stores, and its public surface. From the repository's root:

    PYTHONPATH=src:tests python -m release.record [COMMIT]

`src/` must be as it is in COMMIT, by default HEAD. Commit the new folder, and the tests beside this
file take it up. A release's folder is never written again.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import pytest
import torch
from release import stored, surface
from release.newsroom import Newsroom
from release.stored import CHOOSER, COUNTING, HERE, KEPT, KEPT_LOSS, MODULE, run
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from tiny import Tiny
from torch.nn.modules.module import register_module_forward_hook
from torch.optim.optimizer import register_optimizer_step_post_hook

import cutline

SETTINGS = {
    "models": {"Chooser": {"factory": CHOOSER, "options": {"width": 6}}},
    # Dropout's random numbers differ between kinds of CPU.
    "decoder": {"width": 8, "feed_forward": 8, "lstm_width": 8, "kernels": [3], "dropout": 0.0},
    "decoding": {"max_tokens": 10, "batch_size": 8},
}
# The last weights are kept, and are overfitted, so that captions vary with what is shown.
LONG = {"epochs": 30, "validations": 1, "learning_rate": 0.02}
SHORT = {"epochs": 3, "validations": 3, "learning_rate": 0.02}
STOP_AT_STEP = 9  # between two validations
GRID = [
    {"models": ["Tell(full)", "Chooser"], "vision": ["none", "resnet"]},
    {
        "models": ["Tell(full)"],
        "vision": ["resnet"],
        "conditions": ["incongruent", "em", "cover", "blank", "rd_resnet"],
    },
    {
        "models": ["Tell(EG+SA)", "JoGANIC", "LSTM+RoBERTa", "Transformer+GloVe"],
        "vision": ["resnet"],
    },
]
HALF_WRITTEN = "tell-full.resnet.em.seed0"
OTHER_PROBES = ["silhouette", "people_only", "eo"]
NUDGE, NUDGES = 1e-4, 3
"""A hundred times what another CPU's rounding does to a weight's effect."""


def main(commit="HEAD"):
    folder = HERE / released(commit)
    if folder.exists():
        sys.exit(f"{folder} is already recorded.")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        os.environ["CUTLINE_CACHE"] = str(scratch / "cache")
        for part in ("tiny", "root", "newsroom", "surface", "release"):
            (scratch / part).mkdir()
        tiny, root, made = Tiny(scratch / "tiny"), scratch / "root", scratch / "release"
        write_inputs(tiny, root)
        with stored.working_in(root) as own:
            expected = {
                "corpus": stored.corpus_content(),
                "finished": finished_checkpoints(),
                "unfinished": unfinished_checkpoints(),
                "study": study(),
                "probes": probes(),
                "generate": unfinished_generates(own),
            }
        for page in root.rglob("report.html"):  # large, and never read back
            page.unlink()
        stored.pack(root, made / stored.ARCHIVE)
        write_json(made / stored.EXPECTED, expected)
        offered = surface.take(Newsroom(scratch / "newsroom"), scratch / "surface")
        write_json(made / stored.SURFACE, offered)
        shutil.copytree(made, folder)
    print(folder)


def released(commit):
    def git(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=repository, text=True).strip()

    repository = HERE.resolve().parents[1]
    if not Path(cutline.__file__).resolve().is_relative_to(repository / "src"):
        sys.exit(f"cutline comes from {cutline.__file__}. Put src first in PYTHONPATH.")
    if git("diff", commit, "--", "src") or git("ls-files", "-o", "--exclude-standard", "src"):
        sys.exit(f"src/ is not as it is in {commit}. Check that commit out.")
    return git("rev-parse", "--short=7", f"{commit}^{{commit}}")


def write_inputs(tiny, root):
    shutil.copytree(tiny.corpus.path, root / "corpus")
    shutil.copy(HERE / f"{MODULE}.py", root)
    by_folder, by_id = {}, {}
    for number, made in enumerate(map(Path, (tiny.text_encoder, tiny.resnet)), 1):
        by_folder[made.name] = str(shutil.copytree(made, root / "encoders" / made.name))
        by_id[made.name] = f"tiny/{made.name}"
        cached, revision = root / "hub" / f"models--tiny--{made.name}", str(number) * 40
        shutil.copytree(made, cached / "snapshots" / revision)
        (cached / "refs").mkdir()
        (cached / "refs" / "main").write_text(revision)
    presets = {"study": (by_folder, LONG), "train": (by_id, LONG), "short": (by_id, SHORT)}
    for name, (encoders, training) in presets.items():
        preset = tiny.preset_file(
            **SETTINGS,
            text_encoder=encoders["roberta"],
            vision={"resnet": {"name": encoders["resnet"]}, "vit": {"name": "tiny/unused"}},
            training=training,
            grid=GRID,
        )
        shutil.copy(preset, root / f"{name}.toml")


def job(call, output, **arguments):
    return {"call": call, "corpus": "corpus", "output": output, **arguments}


def finished_checkpoints():
    expected = {}
    for name, model, vision in [
        ("vision", "tell-full", "resnet"),
        ("text", "tell", "none"),
        ("own", "Chooser", "resnet"),
    ]:
        train = job("train", f"finished/{name}", model=model, vision=vision, preset="train.toml")
        folder = run(train)
        expected[name] = {"job": train, "keys": stored.keys(folder), **outcome(train, folder)}
    return expected


def unfinished_checkpoints():
    expected = {}
    for name, model in [("vision", "tell-full"), ("own", "Chooser")]:
        train = job("train", f"unfinished/{name}", model=model, preset="short.toml")
        steps = count(1)

        def stop(*_, steps=steps):
            if next(steps) == STOP_AT_STEP:
                signal.raise_signal(signal.SIGINT)

        with register_optimizer_step_post_hook(stop), pytest.raises(cutline.Interrupted):
            run(train)
        with rewritten(Path(train["output"], "resume.safetensors")) as (_, metadata):
            progress = json.loads(metadata["progress"])
            progress["history"][0]["train_loss"] = KEPT_LOSS
            metadata["progress"] = json.dumps(progress)
        with tempfile.TemporaryDirectory() as scratch:
            unbroken = outcome(train, run(train, output=scratch))
        expected[name] = {"job": train, "keys": stored.keys(train["output"]), **unbroken}
    return expected


def outcome(train, folder):
    def again(copy):
        return {"": stored.generate(train, copy)}

    return {"losses": stored.losses(folder), "captions": steady(folder, again)[""]}


def study():
    def again(copy):
        shutil.rmtree(copy / "generations")
        run(study, output=copy)
        return stored.cells(copy)

    study, folder = job("run_study", "study", preset="study.toml"), Path("study")
    run(study)
    written, expected = stored.cells(folder), steady(folder, again)
    for name, captions in written.items():
        mark(folder / "generations" / f"{name}.jsonl", captions)
    (folder / "generations" / f"{HALF_WRITTEN}.jsonl").unlink()
    with pytest.MonkeyPatch.context() as patch:
        # The first release saves only every 64 batches, which is more than there are here.
        with suppress(ImportError):
            patch.setattr("cutline.study.lockstep_captions.BATCHES_BETWEEN_SAVES", 1, raising=False)
        kept = stop_half_way(study, folder, written[HALF_WRITTEN])
    kept = {name: len(captions) for name, captions in written.items()} | {HALF_WRITTEN: kept}
    return {"job": study, "keys": stored.keys(folder), "cells": expected, "kept": kept}


def probes():
    few = {"preset": "train.toml", "conditions": ["incongruent"], "shuffles": 1, "limit": 8}
    jobs = {
        "own": job("probe", "probes/own", model=COUNTING, preset="train.toml", limit=12),
        "trained": job("probe", "probes/trained", model="finished/vision", **few),
        "extractive": job("probe", "probes/extractive", model="extractive", **few),
    }
    jobs["own, other conditions"] = jobs["own"] | {"conditions": OTHER_PROBES}
    expected = {}
    for name, probe in jobs.items():
        run(probe)
        expected[name] = {"job": probe, "cells": stored.cells(probe["output"])}
    shutil.rmtree("probes/own/superseded")
    original = "probes/trained/generations/own.original.seed0.jsonl"
    expected["trained"]["log_probs"] = stored.log_probs(original)
    # A user's model is spot-checked, and would be taken to have changed. It keeps a log instead.
    for name in ("trained", "extractive"):
        mark(Path("probes", name, "replies.jsonl"), *expected[name]["cells"].values())
    return expected


def unfinished_generates(own):
    folder = Path("generate")
    folder.mkdir()
    trained = job("generate", "generate/trained.jsonl", model="finished/vision")
    written = stored.captions(run(trained))
    Path(trained["output"]).unlink()
    expected = {"trained": {"job": trained, "kept": stop_half_way(trained, folder, written)}}

    def stop():
        if own.ASKED:
            raise KeyboardInterrupt

    counting = job("generate", "generate/own.jsonl", model=COUNTING)
    written = stored.captions(run(counting))
    Path(counting["output"]).unlink()
    own.ASKED.clear()
    own.BEFORE_ANSWERING.append(stop)
    with pytest.raises(KeyboardInterrupt):
        run(counting)
    return expected | {"own": {"job": counting, "kept": len(own.ASKED), "captions": written}}


def stop_half_way(job, folder, captions):
    """Press Ctrl-C once the job has saved some of `captions`. Mark those, and count them."""

    def journals():
        new = set(filter(Path.is_file, folder.rglob("*"))) - before
        return [file for file in new if first in file.read_bytes()]

    def stop(*_):
        if journals():
            raise KeyboardInterrupt

    before, first = set(folder.rglob("*")), json.dumps(next(iter(captions.values()))).encode()
    with (
        register_module_forward_hook(stop),
        pytest.raises((KeyboardInterrupt, cutline.Interrupted)),
    ):
        run(job)
    [journal] = journals()
    kept = mark(journal, captions)
    assert 0 < kept < len(captions)
    return kept


def mark(file, *cells):
    """Put KEPT before these captions in any kind of JSON file, and count them."""
    text = file.read_text(encoding="utf-8")
    for caption in {caption for captions in cells for caption in captions.values()}:
        for spelt in {json.dumps(caption), json.dumps(caption, ensure_ascii=False)}:
            text = text.replace(spelt, f'"{KEPT}{spelt[1:]}')
    file.write_text(text, encoding="utf-8")
    return text.count(KEPT)


def steady(folder, write):
    """Each cell's captions, with None for any that a near tie decides.

    `write` gives the cells of a copy of `folder`, whose weights are nudged.
    """
    noise, found = torch.Generator().manual_seed(0), []
    for size in [0] + [NUDGE] * NUDGES:
        with tempfile.TemporaryDirectory() as scratch:
            copy = Path(shutil.copytree(folder, Path(scratch) / "copy"))
            for file in sorted(copy.rglob("model.safetensors")):
                with rewritten(file) as (tensors, _):
                    for tensor in filter(torch.is_floating_point, tensors.values()):
                        tensor *= 1 + size * torch.randn(tensor.shape, generator=noise)
            found.append(write(copy))
    expected = {
        name: {
            id: caption if all(other[name][id] == caption for other in found) else None
            for id, caption in captions.items()
        }
        for name, captions in found[0].items()
    }
    for name, captions in expected.items():
        assert list(captions.values()).count(None) < len(captions) / 4, f"{folder} {name} wavers"
    return expected


@contextmanager
def rewritten(file):
    with safe_open(file, "pt") as opened:
        metadata = opened.metadata()
    tensors = {name: tensor.clone() for name, tensor in load_file(file).items()}
    yield tensors, metadata
    save_file(tensors, file, metadata)


def write_json(file, value):
    file.write_text(json.dumps(value, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
