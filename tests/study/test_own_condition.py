"""A checkpoint is the same captioner whichever command asks it."""

import io
import json
import sys

import pytest
from release.newsroom import Newsroom

import cutline

FACTORY = "echoing:Echo"
ECHO = '''
import json
import zlib

import torch


class Echo(torch.nn.Module):
    """Its caption tells what it was shown."""

    mask = "[hidden]"

    def __init__(self, vision, options):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(1))

    def loss(self, samples):
        return self.weight.square().sum(), 1

    def generate(self, texts, images):
        return [
            json.dumps({"text": text, "pixels": zlib.crc32(image.tobytes()), "plain": plain(image)})
            for text, image in zip(texts, images)
        ]


def plain(image):
    colours = image.getcolors(1)
    return colours and colours[0][1]
'''
CONDITIONS = ["em", "cover", "blank"]
ARTICLE = "Chen enjoyed the scenery in Norwood."
WHITE = [255, 255, 255]


def lines(file):
    return [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]


def captions(file):
    return {line["id"]: line["generation"] for line in lines(file)}


@pytest.fixture(scope="module")
def newsroom(tmp_path_factory):
    return Newsroom(tmp_path_factory.mktemp("newsroom"))


def test_a_study_marks_cut_off_captions_as_generate_does(newsroom, tmp_path):
    name, grid = "tell-full.none.original.seed0", [{"models": ["Tell(full)"], "vision": ["none"]}]
    preset = newsroom.preset_file(grid=grid, decoding={"max_tokens": 1})
    cutline.run_study(newsroom.corpus, tmp_path / "run", preset=preset)
    model = tmp_path / "run" / "checkpoints" / name
    generated = lines(cutline.generate(model, newsroom.corpus, tmp_path / "captions.jsonl"))
    assert "cut off" in {line.get("problem") for line in generated}
    studied = lines(tmp_path / "run" / "generations" / f"{name}.jsonl")
    assert [line["generation"] for line in studied] == [line["generation"] for line in generated]
    assert [line.get("problem") for line in studied] == [line.get("problem") for line in generated]
    assert studied == generated


@pytest.fixture(scope="module")
def run(newsroom, tmp_path_factory):
    folder = tmp_path_factory.mktemp("echo")
    (folder / "echoing.py").write_text(ECHO)
    grid = [{"models": ["Echo"], "vision": ["resnet"], "conditions": ["original", *CONDITIONS]}]
    preset = newsroom.preset_file(models={"Echo": {"factory": FACTORY}}, grid=grid)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        cutline.run_study(newsroom.corpus, folder / "run", preset=preset)
        yield folder / "run"
    del sys.modules["echoing"]


def checkpoint(run, condition):
    return run / "checkpoints" / f"echo.resnet.{condition}.seed0"


def in_study(run, condition):
    return captions(run / "generations" / f"echo.resnet.{condition}.seed0.jsonl")


@pytest.mark.parametrize("condition", CONDITIONS)
def test_probe_applies_the_condition_of_training(newsroom, run, tmp_path, condition):
    model, corpus, expected = checkpoint(run, condition), newsroom.corpus, in_study(run, condition)
    assert expected != in_study(run, "original")
    generated = cutline.generate(model, corpus, tmp_path / "captions.jsonl", factory=FACTORY)
    assert captions(generated) == expected
    options = {"conditions": ["incongruent"], "shuffles": 1, "preset": newsroom.preset_file()}
    cutline.probe(model, corpus, tmp_path / "probe", factory=FACTORY, **options)
    assert captions(tmp_path / "probe" / "generations" / "own.original.seed0.jsonl") == expected


def shown_by_caption(newsroom, run, condition):
    photo, model = newsroom.photo, checkpoint(run, condition)
    draft = cutline.caption(photo, io.StringIO(ARTICLE), model=model, factory=FACTORY)
    return json.loads(draft.caption)


def test_caption_masks_entities_for_a_model_trained_without_them(newsroom, run):
    original = shown_by_caption(newsroom, run, "original")
    assert original["text"] == ARTICLE
    masked = "[hidden] enjoyed the scenery in [hidden]."
    assert shown_by_caption(newsroom, run, "em") == original | {"text": masked}


def test_caption_shows_a_blank_to_a_model_trained_on_blanks(newsroom, run):
    assert shown_by_caption(newsroom, run, "original")["plain"] is None
    shown = shown_by_caption(newsroom, run, "blank")
    assert (shown["text"], shown["plain"]) == (ARTICLE, WHITE)
