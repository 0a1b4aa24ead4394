"""A generated newsroom with a random language model and matcher, for Mixture's machinery."""

import json

import torch
import transformers
from tiny import as_toml, freeze_heap
from tokenizers import ByteLevelBPETokenizer

from cutline.analysis.cells import Cell
from cutline.conditions.detector import Annotators
from cutline.conditions.reader import Readers, Subset
from cutline.core.settings import merge
from cutline.data.corpus import Corpus
from cutline.data.importing import import_source
from cutline.data.newsroom.writer import write_newsroom
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import Runtime
from cutline.models.training.cross_fitting import cross_fit
from cutline.models.training.trainer import Trainer
from cutline.study.grid import fit_of
from cutline.study.preset import load_preset


class TinyMixture:
    def __init__(self, folder):
        self.folder, self._made = folder, 0
        self.source = write_newsroom(folder / "source", train=100, val=5, test=15)
        self.records = list(map(json.loads, self.source.read_text().splitlines()))
        self.corpus = self.corpus_of(self.records)
        torch.manual_seed(0)
        texts = [
            f" {text}" for one in self.records for text in (*one["paragraphs"], one["caption"])
        ]
        self.language, self.matcher = _gpt2(texts, folder / "gpt2"), _clip(folder / "clip")
        freeze_heap()

    def corpus_of(self, records):
        source = self._new(self.source.parent, ".jsonl")
        source.write_text("\n".join(map(json.dumps, records)))
        import_source(source, folder := self._new(self.folder), name="Tiny", is_generated=True)
        return Corpus(folder)

    def preset_file(self, **changes):
        matcher = {"name": self.matcher, "size": 32}
        settings = {
            "extends": "small",
            "precision": "fp32",
            "text_encoder": self.language,
            "vision": {"siglip": matcher},
            "mixture": {"folds": 3, "copy_finder": matcher},
        }
        path = self._new(self.folder, ".toml")
        path.write_text(
            "".join(f"{k} = {as_toml(v)}\n" for k, v in merge(settings, changes).items())
        )
        return path

    def fitted(self, vision="siglip", condition="original", corpus=None, **changes):
        """The model, and every sample as it is shown them."""
        preset, annotators = load_preset(str(self.preset_file(**changes))), Annotators("newsroom")
        readers = Readers(Subset.pooled(corpus or self.corpus), annotators)
        trainer = Trainer(readers, EncoderPool(Runtime.choose("cpu", preset.precision), 1))
        fit = fit_of(preset, Cell("Mixture", vision, condition, condition), 0, annotators)
        model, shown, published = trainer.mixture(fit)
        cross_fit(model, shown, published, 0, fit.name)
        return model, shown.batch(range(len(shown)))

    def _new(self, folder, suffix=""):
        self._made += 1
        return folder / f"made{self._made}{suffix}"


def _gpt2(texts, folder):
    trained = ByteLevelBPETokenizer()
    trained.train_from_iterator(texts, 700, special_tokens=["<|endoftext|>"], show_progress=False)
    model = json.loads(trained.to_str())["model"]
    merges = [tuple(pair) for pair in model["merges"]]
    transformers.GPT2Tokenizer(vocab=model["vocab"], merges=merges).save_pretrained(folder)
    sizes = {"n_embd": 32, "n_layer": 1, "n_head": 2, "bos_token_id": 0, "eos_token_id": 0}
    config = transformers.GPT2Config(vocab_size=trained.get_vocab_size(), **sizes)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


def _clip(folder):
    letters = "abcdefghijklmnopqrstuvwxyz."
    tokens = [*letters, *(f"{one}</w>" for one in letters), "<|startoftext|>", "<|endoftext|>"]
    sizes = {"hidden_size": 64, "intermediate_size": 64}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 1}
    ends = {"bos_token_id": len(tokens) - 2, "eos_token_id": len(tokens) - 1}
    config = transformers.CLIPConfig(
        text_config=sizes | ends | {"vocab_size": len(tokens)},
        vision_config=sizes | {"image_size": 32, "patch_size": 8},
        projection_dim=32,
    )
    transformers.CLIPModel(config).save_pretrained(folder)
    vocabulary = {token: number for number, token in enumerate(tokens)}
    transformers.CLIPTokenizer(vocab=vocabulary, merges=[]).save_pretrained(folder)
    transformers.CLIPImageProcessor().save_pretrained(folder)
    return str(folder)
