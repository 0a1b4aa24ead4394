import pytest

from cutline import InputError
from cutline.analysis.cells import Cell
from cutline.study.grid import cells_of
from cutline.study.preset import BUILT_IN, load_preset


@pytest.mark.parametrize("name", [path.stem for path in BUILT_IN.glob("*.toml")])
def test_every_preset_compares_no_photo_the_right_one_and_a_wrong_one(name):
    model = {"cpu-pretrained": "BART", "small": "Mixture"}.get(name, "Tell(full)")
    vision = "siglip" if name == "small" else "resnet"
    assert {
        Cell(model),
        Cell(model, vision),
        Cell(model, vision, "original", "incongruent"),
    } <= set(cells_of(load_preset(name)))


@pytest.mark.parametrize(
    ("name", "selection", "epochs"), [("GoodNews", "opening", 16), ("nytimes", "location", 9)]
)
def test_the_paper_presets_have_the_papers_settings(name, selection, epochs):
    preset = load_preset(name)
    recipe = preset.recipe("Tell(full)")
    training = recipe.training
    assert (recipe.context.selection, recipe.context.tokens) == (selection, 512)
    assert (training.optimizer, training.learning_rate, training.warmup) == (
        "bert_adam",
        1e-4,
        0.05,
    )
    assert (training.epochs, training.batch_size, training.clip) == (epochs, 16, 0.1)
    assert (recipe.decoding.beams, recipe.decoding.max_tokens) == (1, 100)
    assert (recipe.text_encoder, preset.tagger) == ("FacebookAI/roberta-large", "en_core_web_lg")
    assert preset.vision["resnet"].name == "timm/resnet152.tv_in1k"


def test_a_model_is_a_few_changes_to_a_family(tmp_path):
    text = '\ufeffextends = "cpu"\r\n[models.Wide]\r\nbase = "joganic"\r\ndecoder.width = 256\r\n'
    (path := tmp_path / "mine.toml").write_bytes(text.encode())
    preset = load_preset(str(path))
    decoder = preset.recipe(preset.model_name("wide")).decoder
    assert (decoder.width, decoder.templates, decoder.heads) == (256, "predicted", 4)
    assert preset.recipe("JoGANIC").decoder.width == 128


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[decoder]\nwidht = 3", "decoder.widht: no such setting"),
        ("[decoder]\nwidth = 30", "multiple of heads"),
        ("[training]\nepochs = -1", "training.epochs"),
        ("[training\n", "line 2"),
        pytest.param("[options]\n" + "a." * 300 + "a = 1", "nest more than 100", id="deep key"),
        pytest.param("options.a = " + "[" * 300 + "]" * 300, "nest more than 100", id="deep list"),
        pytest.param("cache_gb = " + "9" * 5000, "not TOML", id="long number"),
        ("[models.X]\nbase = 'Tel'", "base of X"),
        ("[models.X]\ntrainig.epochs = 2", "In the model X, trainig"),
        ("[models.'tell full']", "must differ"),
        ("[models.joganic]", r'write \[models."JoGANIC"\]'),
        ("[grid]\nmodels = ['Tell']\nvision = ['none']", "grid: should be a list"),
        ("[vision]\ndino = 'facebook/dinov2-small'", "vision.dino: should be a table"),
        ("[[grid]]\nmodels = ['GPT']\nvision = ['none']", "Unknown model 'GPT'"),
        ("[[grid]]\nmodels = ['Tell']\nvision = ['clip']", "Unknown vision 'clip'"),
        ("[[grid]]\nmodels = ['Tell']\nvision = ['vit']\nconditions = ['x']", "Unknown condition"),
    ],
)
def test_a_mistake_is_named_with_its_file(tmp_path, text, message):
    (path := tmp_path / "mine.toml").write_text(f'extends = "cpu"\n{text}')
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        load_preset(str(path))


@pytest.mark.parametrize("name", ["my-tagger", "newsroom"])
def test_a_taggers_folder_is_stored_as_an_absolute_path(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).mkdir()
    (tmp_path / "mine.toml").write_text(f'extends = "cpu"\ntagger = "{name}"')
    expected = name if name == "newsroom" else str(tmp_path / name)
    assert load_preset("mine.toml").tagger == expected


def test_an_unknown_parent_is_named_with_the_file_that_extends_it(tmp_path):
    (path := tmp_path / "mine.toml").write_text('extends = "cpus"')
    with pytest.raises(InputError, match=r"mine\.toml: extends: Unknown preset 'cpus'"):
        load_preset(str(path))


def test_a_preset_cannot_extend_itself(tmp_path):
    (path := tmp_path / "mine.toml").write_text('extends = "mine.toml"')
    with pytest.raises(InputError, match="extends itself"):
        load_preset(str(path))
