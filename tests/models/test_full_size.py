"""Every model at the paper's size, over encoders of the paper's shapes with random weights."""

import math

import numpy as np
import pytest
import timm
import torch
import transformers
from timm.models._hub import save_for_hf
from tiny import save_image_model

from cutline.analysis.cells import Cell
from cutline.core import hub
from cutline.models.checkpoint import build_model
from cutline.models.settings import FAMILIES
from cutline.models.training.optimizers import make_optimizer
from cutline.study.grid import fit_of
from cutline.study.preset import load_preset

pytestmark = pytest.mark.slow

LARGE = {"hidden_size": 1024, "num_hidden_layers": 24, "num_attention_heads": 16}
LARGE["intermediate_size"] = 4096
PUBLISHED = {
    ("Tell(full)", "resnet"): 154_258_432,
    ("Tell(full)", "none"): 124_865_536,
    ("Tell(full)", "vit"): 145_869_824,
    ("Transformer+GloVe", "resnet"): 148_327_424,
    ("LSTM+RoBERTa", "resnet"): 159_030_272,
    ("JoGANIC", "resnet"): 252_914_688,
}
VARIANTS = [(name, vision) for name in FAMILIES for vision in ("none", "resnet")]


@pytest.fixture(scope="module")
def paper(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    base = hub.fetch("distilbert/distilroberta-base")
    transformers.AutoTokenizer.from_pretrained(base).save_pretrained(folder / "roberta")
    config = transformers.RobertaConfig.from_pretrained(base, **LARGE)
    transformers.RobertaModel(config).save_pretrained(folder / "roberta")
    save_image_model(transformers.ViTModel(transformers.ViTConfig(**LARGE)), folder / "vit")
    (folder / "resnet").mkdir()
    save_for_hf(timm.create_model("resnet152.tv_in1k"), folder / "resnet", safe_serialization=True)
    random = np.random.default_rng(0)
    lines = (f"{word} {' '.join(map(str, random.normal(size=300)))}\n" for word in (".", "the"))
    (folder / "glove.txt").write_text("".join(lines))
    (folder / "large.toml").write_text(
        f"""
        extends = "nytimes"
        text_encoder = '{folder / "roberta"}'
        word_vectors = '{folder / "glove.txt"}'
        vision.resnet.name = '{folder / "resnet"}'
        vision.vit.name = '{folder / "vit"}'
        decoding.max_tokens = 4
        """
    )
    return load_preset(str(folder / "large.toml")), tiny.trainer()


@pytest.mark.parametrize(("name", "vision"), [*VARIANTS, ("Tell(full)", "vit")])
def test_a_full_size_model_takes_a_step_and_decodes(paper, name, vision):
    preset, trainer = paper
    fit = fit_of(preset, Cell(name, vision), 0, trainer.readers.annotators)
    model = build_model(fit.blueprint, None, trainer.pool, seed=0)
    if (name, vision) in PUBLISHED:
        assert (
            sum(weight.numel() for weight in model.decoder.parameters()) == PUBLISHED[name, vision]
        )
    samples = trainer.view(model, fit, "train").batch([0, 1])
    if vision != "none":
        shape = {"resnet": (2, 49, 2048), "vit": (2, 196, 1024)}[vision]
        assert model.contexts(samples)["image"].values.shape == shape
    if name == "Tell(full)":
        assert model.contexts.layer_mix.shape == (25,)

    before, _ = model.eval().loss(samples)
    before.backward()
    make_optimizer(model, fit.training.model_copy(update={"learning_rate": 1e-5})).step()
    with torch.no_grad():
        after, _ = model.loss(samples)
    assert math.isfinite(after.item())
    assert after < before
    assert all(model.generate(samples))
