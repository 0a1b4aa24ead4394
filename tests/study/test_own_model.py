"""The manual's example of a researcher's own model, and the ways of getting one wrong."""

import shutil
import sys
import tomllib
from pathlib import Path

import pytest

import cutline
from cutline.models.description import read_description

EXAMPLES = Path(__file__).parents[2] / "examples"
NAME = "bag-of-words.resnet.original.seed0"


@pytest.fixture
def project(tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "bag_of_words.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    # Another test's copy of the examples may still be on the path, or imported.
    others = [place for place in sys.path if not Path(place, "bag_of_words.py").exists()]
    monkeypatch.setattr(sys, "path", others)
    sys.modules.pop("bag_of_words", None)
    yield tmp_path
    for module in ("bag_of_words", "mistaken", "neighbour"):
        sys.modules.pop(module, None)


@pytest.mark.slow
def test_the_example_joins_the_grid(tiny, project, run_command):
    (project / "neighbour.py").touch()
    with (project / "bag_of_words.py").open("a") as source:
        source.write("import neighbour\n")
    example = tomllib.loads((EXAMPLES / "bag_of_words.toml").read_text())
    preset = tiny.preset_file(**example)
    result = cutline.run_study(tiny.corpus.path, "run", preset=preset)
    assert {(r.vision, r.condition) for r in result.rows if r.model == "Bag of words"} == {
        ("none", "original"),
        ("resnet", "original"),
        ("resnet", "incongruent"),
    }
    model = project / "run" / "checkpoints" / NAME
    first, last = read_description(model).training["losses"]
    assert last["val_loss"] < first["val_loss"]

    # A folder's word alone never makes cutline import code.
    generate = ["generate", model, tiny.corpus.path, "-o", "captions.jsonl"]
    code, _, message = run_command(*generate)
    assert (code, "--factory bag_of_words:BagOfWords" in message) == (2, True)
    assert run_command(*generate, "--factory", "bag_of_words:BagOfWords")[0] == 0
    in_study = project / "run" / "generations" / f"{NAME}.jsonl"
    assert Path("captions.jsonl").read_bytes() == in_study.read_bytes()

    before = read_description(model).revisions
    (project / "neighbour.py").write_text("EDITED = True\n")
    with pytest.raises(cutline.InputError, match="Restart Python"):
        cutline.run_study(tiny.corpus.path, "run", preset=preset)
    del sys.modules["bag_of_words"]
    cutline.run_study(tiny.corpus.path, "run", preset=preset)
    assert read_description(model).revisions != before


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import no_such_module", "no_such_module"),
        ("def build(): ...", r"build\(vision, options\)"),
        ("def build(vision, options): return 3", "must return a torch.nn.Module"),
        (
            "from bag_of_words import BagOfWords\n"
            "class build(BagOfWords): loss = lambda *call: BagOfWords.loss(*call)[0]",
            "loss must return a pair",
        ),
    ],
)
def test_a_mistaken_factory_is_explained(tiny, project, source, message):
    (project / "mistaken.py").write_text(source)
    preset = tiny.preset_file(models={"Mine": {"factory": "mistaken:build"}})
    with pytest.raises(cutline.InputError, match=message):
        cutline.train(tiny.corpus.path, "model", model="Mine", preset=preset)


def test_a_cell_with_errors_stays_unfinished_and_only_those_are_asked_again(tiny, project):
    (project / "mistaken.py").write_text(
        "import pathlib\nfrom bag_of_words import BagOfWords\n"
        "class build(BagOfWords):\n"
        " def generate(self, texts, images):\n"
        "  with open('asked', 'a') as log: log.write('x' * len(texts))\n"
        "  if pathlib.Path('broken').read_text() in texts: raise ValueError('no luck')\n"
        "  return super().generate(texts, images)"
    )
    grid = [{"models": ["Mine"], "vision": ["none"]}]
    preset = tiny.preset_file(models={"Mine": {"factory": "mistaken:build"}}, grid=grid)
    texts = [s.text for s in cutline.conditioned_samples(tiny.corpus.path, preset=preset)]
    Path("broken").write_text(texts[0])
    with pytest.raises(cutline.Interrupted, match=r"failed on \d.*ValueError: no luck"):
        cutline.run_study(tiny.corpus.path, "run", preset=preset)
    assert not list(Path("run/generations").glob("mine*"))
    Path("broken").write_text("")
    Path("asked").write_text("")
    assert cutline.run_study(tiny.corpus.path, "run", preset=preset).provenance.missing == ()
    assert len(Path("asked").read_text()) == texts.count(texts[0])
