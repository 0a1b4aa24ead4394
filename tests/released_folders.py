"""Folders as Tell's authors send them, with random weights, for tests and the benchmark.

Keys and shapes are written out from the original's layout, and nothing here imports cutline.
"""

import gzip
from collections import OrderedDict
from dataclasses import dataclass
from itertools import pairwise
from unittest import mock

import dumps
import torch
import yaml
from PIL import Image
from torchvision.models.resnet import Bottleneck, ResNet

VARIANTS = {
    3: "3_lstm_roberta",
    4: "4_no_image",
    5: "5_transformer_roberta",
    6: "6_transformer_weighted_roberta",
    7: "7_transformer_location_aware",
    8: "8_transformer_faces",
    9: "9_transformer_objects",
}
MODELS = {8: "transformer_faces", 9: "transformer_faces_objects"}
DECODERS = {
    3: "lstm_decoder_flattened",
    4: "dynamic_conv_decoder_flattened_no_image",
    8: "dynamic_conv_decoder_faces_parallel",
    9: "dynamic_conv_decoder_faces_objects",
}
TABLES = "decoder.embedder.token_embedder_adaptive.embeddings"
SOFTMAX = "decoder.adaptive_softmax"


@dataclass(frozen=True)
class Sizes:
    """The defaults are the released ones."""

    width: int = 1024
    heads: int = 16
    feed_forward: int = 4096
    kernels: tuple = (3, 7, 15, 31)
    cutoffs: tuple = (5000, 20000)
    vocabulary: int = 50265
    lstm_width: int = 1536
    article_width: int = 1024
    roberta_layers: int = 24
    tokens: int = 512
    resnet_blocks: tuple = (3, 8, 36, 3)
    resnet_base_width: int = 64


def configuration(variant, dataset, sizes):
    if dataset == "goodnews":
        reader = {"type": "goodnews_face_ner_matched" if variant >= 8 else "goodnews_flattened"}
    else:
        kinds = {7: "nytimes_position"} | dict.fromkeys([8, 9], "nytimes_faces_ner_matched")
        reader = {"type": kinds.get(variant, "nytimes")}
    reader["token_indexers"] = {"roberta": {"model_name": "roberta-base", "max_len": sizes.tokens}}
    reader |= {"use_caption_names": False} if variant >= 8 else {}
    reader |= {"use_objects": True} if variant == 9 else {}
    embedders = {
        "adaptive": {"output_dim": sizes.width, "padding_idx": 0, "scale_embeds": True},
        "position": {"type": "sinusoidal_positional", "padding_idx": 1, "left_pad": False},
    }
    decoder = {
        "type": DECODERS.get(variant, "dynamic_conv_decoder_flattened"),
        "embedder": {"type": "sum", "token_embedders": embedders},
        "adaptive_softmax_cutoff": list(sizes.cutoffs),
        "vocab_size": sizes.vocabulary,
    }
    if variant == 3:
        decoder |= {"num_layers": len(sizes.kernels), "hidden_size": sizes.lstm_width}
    else:
        decoder |= {
            "decoder_attention_heads": sizes.heads,
            "decoder_ffn_embed_dim": sizes.feed_forward,
            "decoder_kernel_size_list": list(sizes.kernels),
            "decoder_layers": len(sizes.kernels),
        }
    model = {"type": MODELS.get(variant, "transformer_flattened"), "decoder": decoder}
    return {"dataset_reader": reader, "model": model | {"weigh_bert": variant >= 6}}


def linear(name, rows, columns):
    return {f"{name}.weight": (rows, columns), f"{name}.bias": (rows,)}


def normed(name, rows, columns, bias=True):
    shapes = {f"{name}.weight_v": (rows, columns), f"{name}.weight_g": (rows, 1)}
    return shapes | ({f"{name}.bias": (rows,)} if bias else {})


def norm(name, width):
    return {f"{name}.weight": (width,), f"{name}.bias": (width,)}


def layer_shapes(at, kernel, contexts, sizes):
    d = sizes.width
    shapes = {f"{at}.conv.weight_linear.weight": (sizes.heads * kernel, d)}
    shapes |= normed(f"{at}.linear1", 2 * d, d) | normed(f"{at}.linear2", d, d)
    shapes |= normed(f"{at}.context_fc", d, d * len(contexts))
    shapes |= normed(f"{at}.fc1", sizes.feed_forward, d)
    shapes |= normed(f"{at}.fc2", d, sizes.feed_forward)
    shapes |= norm(f"{at}.conv_layer_norm", d) | norm(f"{at}.final_layer_norm", d)
    for name, width in contexts.items():
        own = {"in_proj_weight": (3 * d, d)}
        if width != d:
            own = {f"{role}_proj_weight": (d, d if role == "q" else width) for role in "qkv"}
        own |= {"in_proj_bias": (3 * d,), "bias_k": (1, 1, d), "bias_v": (1, 1, d)}
        own |= linear("out_proj", d, d)
        shapes |= {f"{at}.context_attns.{name}.{key}": shape for key, shape in own.items()}
        shapes |= norm(f"{at}.context_attn_lns.{name}", d)
    return shapes


def lstm_shapes(contexts, sizes):
    h, shapes = sizes.lstm_width, {}
    for n in range(len(sizes.kernels)):
        cell = {"weight_ih": (4 * h, h if n else h + sizes.width), "weight_hh": (4 * h, h)}
        cell |= {"bias_ih": (4 * h,), "bias_hh": (4 * h,)}
        shapes |= {f"decoder.layers.{n}.{key}": shape for key, shape in cell.items()}
        shapes |= {f"decoder.h.{n}": (1, h), f"decoder.c.{n}": (1, h)}
    for name, width in contexts.items():
        shapes |= normed(f"decoder.{name}_attention.input_proj", width, h)
        shapes |= normed(f"decoder.{name}_attention.output_proj", h, h + width)
    shapes |= normed("decoder.attn_proj", h, 2 * h)
    return shapes | normed("decoder.project_out_dim", sizes.width, h, bias=False)


def decoder_tensors(variant, sizes):
    d, bands = sizes.width, list(pairwise([0, *sizes.cutoffs, sizes.vocabulary]))
    contexts = {"image": 2048} if variant != 4 else {}
    contexts["article"] = sizes.article_width
    contexts |= {8: {"faces": 512}, 9: {"faces": 512, "obj": 2048}}.get(variant, {})
    shapes = {
        f"{SOFTMAX}.head.class_proj.weight": (len(bands) - 1, d),
        f"{SOFTMAX}.head._float_tensor": (1,),
        f"{SOFTMAX}.version": (1,),
        "decoder.embedder.token_embedder_position.weights": (513, d),
    }
    for n, (start, end) in enumerate(bands):
        shapes |= {f"{TABLES}.{n}.0.weight": (end - start, d), f"{TABLES}.{n}.1.weight": (d, d)}
        shapes |= {f"{SOFTMAX}.tail.{n - 1}.0.weight": (d, d)} if n else {}
    if variant == 3:
        shapes |= lstm_shapes(contexts, sizes)
    else:
        shapes["decoder.version"] = (1,)
        for n, kernel in enumerate(sizes.kernels):
            shapes |= layer_shapes(f"decoder.layers.{n}", kernel, contexts, sizes)
    tensors = {key: torch.randn(shape).mul_(shape[-1] ** -0.5) for key, shape in shapes.items()}
    for n in range(len(bands)):
        tied = f"tail.{n - 1}.2" if n else "head.word_proj"
        tensors[f"{SOFTMAX}.{tied}.weight"] = tensors[f"{TABLES}.{n}.0.weight"]
    return tensors


def resnet_of(sizes):
    """torchvision's, with statistics that are not the initial ones."""
    resnet = ResNet(Bottleneck, sizes.resnet_blocks, width_per_group=sizes.resnet_base_width)
    for name, module in resnet.requires_grad_(False).named_modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.running_mean.normal_(std=0.1)
            module.running_var.uniform_(0.5, 1.5)
            module.weight.fill_(0.1 if name.endswith("bn3") else 1)  # or 50 blocks overflow
    return resnet.eval()


def encoder_tensors(resnet, sizes):
    """The ResNet, and zeros in the shape of fairseq's RoBERTa."""
    d, at = sizes.article_width, "roberta.model.decoder.sentence_encoder"
    shapes = {f"{at}.embed_tokens.weight": (sizes.vocabulary, d), "roberta._float_tensor": (1,)}
    shapes |= {f"{at}.embed_positions.weight": (514, d)} | norm(f"{at}.emb_layer_norm", d)
    for layer in (f"{at}.layers.{n}" for n in range(sizes.roberta_layers)):
        for part in ("q_proj", "k_proj", "v_proj", "out_proj"):
            shapes |= linear(f"{layer}.self_attn.{part}", d, d)
        shapes |= linear(f"{layer}.fc1", 4 * d, d) | linear(f"{layer}.fc2", d, 4 * d)
        shapes |= norm(f"{layer}.self_attn_layer_norm", d) | norm(f"{layer}.final_layer_norm", d)
    tensors = {key: torch.zeros(shape, dtype=torch.float16) for key, shape in shapes.items()}
    return tensors | {f"resnet.{key}": tensor for key, tensor in resnet.state_dict().items()}


def model_tensors(variant, sizes, encoders):
    mix = {"bert_weight": torch.rand(sizes.roberta_layers + 1)} if variant >= 6 else {}
    return OrderedDict(mix | decoder_tensors(variant, sizes) | encoders)


def write_release(folder, config, stored):
    """In the format of PyTorch before 1.6, and as if saved from a GPU."""
    (folder / "serialization").mkdir(parents=True, exist_ok=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    with mock.patch("torch.serialization.location_tag", return_value="cuda:0"):
        torch.save(stored, folder / "serialization/best.th", _use_new_zipfile_serialization=False)
    return folder


def write_dump(folder):
    """NYTimes800k with two short test articles. The second's photo has no face and no object."""
    (folder / "images_processed").mkdir(parents=True)
    articles = []
    for name, shade in (("ferry", "navy"), ("library", "olive")):
        Image.new("RGB", (224, 224), shade).save(folder / "images_processed" / f"{name}.jpg")
        paragraph = {"type": "paragraph", "text": f"Mara Quill opened the {name} on Monday."}
        caption = {"type": "caption", "text": f"Mara Quill at the {name}.", "hash": name}
        if not articles:
            caption["facenet_details"] = {"embeddings": torch.randn(2, 512).tolist()}
        fields = {"split": "test", "headline": {"main": f"A new {name}"}, "image_positions": [1]}
        articles.append({"_id": name, "parsed_section": [paragraph, caption], **fields})
    objects = [{"_id": "ferry", "object_features": torch.rand(3, 2048).tolist()}]
    collections = {"articles": articles, "objects": objects}
    content = b"".join(dumps.archive("nytimes", list(collections), collections.items()))
    (folder / "nytimes.gz").write_bytes(gzip.compress(content))
    return folder / "nytimes.gz"
