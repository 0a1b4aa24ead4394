"""A small generated newsroom with random encoders, for tests of machinery that need no download."""

import json

import torch
import transformers
from safetensors.torch import load_file
from tokenizers import ByteLevelBPETokenizer

from cutline.annotate.annotators import Annotators
from cutline.conditions.source import Readers, Subset
from cutline.corpus.newsroom.writer import write_newsroom
from cutline.corpus.store import Corpus
from cutline.encoders.runtime import Runtime
from cutline.encoders.shelf import Shelf
from cutline.importers.importing import import_source
from cutline.runs.cells import Cell
from cutline.study.grid import fit_of
from cutline.study.preset import load_preset
from cutline.support.settings import merge
from cutline.training.trainer import Trainer


def save_image_model(model, folder):
    model.save_pretrained(folder)
    settings = {"image_mean": [0.485, 0.456, 0.406], "image_std": [0.229, 0.224, 0.225]}
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return str(folder)


def same_weights(a, b, tolerance=0):
    a, b = load_file(a / "model.safetensors"), load_file(b / "model.safetensors")
    close = (torch.allclose(a[key], b[key], rtol=0, atol=tolerance) for key in a)
    return a.keys() == b.keys() and all(close)


def generations_of(run):
    return {path.name: path.read_text() for path in (run / "generations").glob("*.jsonl")}


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(k)} = {as_toml(v)}" for k, v in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


class Tiny:
    def __init__(self, folder):
        self.folder = folder
        self.source = write_newsroom(folder / "source", train=48, val=16, test=24)
        import_source(self.source, folder / "corpus", name="Tiny", is_generated=True)
        self.corpus = Corpus(folder / "corpus")
        torch.manual_seed(0)
        self.text_encoder = self._roberta(folder / "roberta")
        resnet = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8, 12], depths=[1, 1])
        vit = transformers.ViTConfig(
            hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
        )
        self.resnet = save_image_model(transformers.ResNetModel(resnet), folder / "resnet")
        self.vit = save_image_model(transformers.ViTModel(vit), folder / "vit")
        self._presets = 0

    def preset_file(self, **changes):
        settings = {
            "extends": "demo",
            "text_encoder": self.text_encoder,
            "precision": "fp32",
            "vision": {
                "resnet": {"name": self.resnet, "size": 32},
                "vit": {"name": self.vit, "size": 32},
            },
            "decoder": {
                **{"width": 16, "heads": 2, "feed_forward": 24, "lstm_width": 20},
                **{"dropout": 0.1, "cutoffs": [10, 40]},
            },
            "training": {"batch_size": 8, "epochs": 2, "validations": 2},
            "decoding": {"max_tokens": 8},
            "grid": [
                {
                    "models": ["Tell(full)"],
                    "vision": ["none", "resnet"],
                    "conditions": ["original", "incongruent"],
                }
            ],
        }
        self._presets += 1
        path = self.folder / f"preset{self._presets}.toml"
        lines = (f"{name} = {as_toml(value)}\n" for name, value in merge(settings, changes).items())
        path.write_text("".join(lines))
        return path

    def trainer(self, cache_gb=1, precision="fp32"):
        shelf = Shelf(Runtime.choose(None, precision), cache_gb)
        return Trainer(Readers(Subset(self.corpus), Annotators("newsroom")), shelf)

    def fit(self, model="Tell(full)", vision="resnet", condition="original", seed=0, **changes):
        preset = load_preset(str(self.preset_file(**changes)))
        cell = Cell(model, vision, condition, condition)
        return fit_of(preset, cell, seed, Annotators("newsroom"))

    def _roberta(self, folder):
        samples = list(self.corpus.samples("train"))
        texts = [text for s in samples for text in (s.headline, *s.paragraphs, s.caption)]
        trained = ByteLevelBPETokenizer()
        specials = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
        trained.train_from_iterator(texts, 700, special_tokens=specials, show_progress=False)
        model = json.loads(trained.to_str())["model"]
        merges = [tuple(pair) for pair in model["merges"]]
        transformers.RobertaTokenizer(vocab=model["vocab"], merges=merges).save_pretrained(folder)
        config = transformers.RobertaConfig(
            vocab_size=trained.get_vocab_size(),
            hidden_size=24,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=32,
            max_position_embeddings=130,
        )
        transformers.RobertaModel(config).save_pretrained(folder)
        return str(folder)
