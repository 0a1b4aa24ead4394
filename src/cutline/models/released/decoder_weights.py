"""A released decoder's sizes and weights, in the terms of cutline's one decoder."""

import re
from collections.abc import Mapping
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor

from cutline.models.decoder.decoder import Decoder
from cutline.models.released.configuration import Configuration
from cutline.models.released.tensors import Tensors
from cutline.models.settings import DecoderSettings

PAD = 1
BANDS = "decoder.embedder.token_embedder_adaptive.embeddings"
SOFTMAX = "decoder.adaptive_softmax"
BUFFERS = (
    r"decoder\.(version|adaptive_softmax\.(version|head\._float_tensor)"
    r"|embedder\.token_embedder_position\.weights)"
)
"""Version marks, a placeholder, and the table of sinusoids, which is computed."""

_OF_TOKENS = {
    r"tokens\.tables\.(\d+)": rf"{BANDS}.\1.0.weight",
    r"tokens\.inputs\.(\d+)": rf"{BANDS}.\1.1",
    r"tokens\.clusters": f"{SOFTMAX}.head.class_proj",
    r"tokens\.tails\.(\d+)": rf"{SOFTMAX}.tail.\1.0",
    r"parametrizations\.weight\.original0": "weight_g",
    r"parametrizations\.weight\.original1": "weight_v",
}
_OF_LAYERS = {
    r"^body": "decoder",
    r"mixer\.gated_input": "linear1",
    r"mixer\.taps": "conv.weight_linear",
    r"mixer\.output": "linear2",
    r"mixer_norm": "conv_layer_norm",
    r"(attentions\.\w+)\.bias": r"\1.in_proj_bias",
    r"weights\.0": "q_proj_weight",
    r"weights\.1": "k_proj_weight",
    r"weights\.2": "v_proj_weight",
    r"extra_key": "bias_k",
    r"extra_value": "bias_v",
    r"\.output": ".out_proj",
    r"attentions": "context_attns",
    r"attention_norms": "context_attn_lns",
    r"fuse": "context_fc",
    r"expand": "fc1",
    r"contract": "fc2",
    r"final_norm": "final_layer_norm",
}
_OF_LSTM = {
    r"body\.cells": "decoder.layers",
    r"body\.attentions\.(\w+)\.query": r"decoder.\1_attention.input_proj",
    r"body\.attentions\.(\w+)\.output": r"decoder.\1_attention.output_proj",
    r"body\.fuse": "decoder.attn_proj",
    r"body\.output": "decoder.project_out_dim",
}


def decoder_sizes(stated: Configuration, tensors: Tensors) -> tuple[dict[str, Any], int]:
    """Settings and the vocabulary's size: as stated, and otherwise as the tensors have them."""

    def band_ends() -> list[int]:
        bands = range(tensors.count(BANDS))
        return list(accumulate(tensors.size(f"{BANDS}.{band}.0.weight") for band in bands))

    sizes: dict[str, Any] = {
        "mixer": stated.mixer,
        "article": "layer_mix" if stated.weighs_layers else "last_layer",
        "width": stated.width or tensors.size(f"{BANDS}.0.0.weight", 1),
        "cutoffs": stated.cutoffs or band_ends()[:-1],
    }
    depth = stated.layers or stated.lstm_layers or tensors.count("decoder.layers")
    if stated.mixer == "lstm":
        sizes["lstm_width"] = stated.lstm_width or tensors.size("decoder.h.0", 1)
        sizes |= {"heads": 1, "kernels": [1] * depth}  # an LSTM reads only how many there are
    else:
        taps = (f"decoder.layers.{layer}.conv.weight_linear.weight" for layer in range(depth))
        kernels = stated.kernels or [tensors.size(key) // stated.heads for key in taps]
        sizes["feed_forward"] = stated.feed_forward or tensors.size("decoder.layers.0.fc1.bias")
        sizes |= {"heads": stated.heads, "kernels": kernels[:depth]}
    return sizes, stated.vocabulary or band_ends()[-1]


def take_decoder(
    tensors: Tensors, settings: DecoderSettings, contexts: Mapping[str, int], vocabulary: int
) -> dict[str, Tensor]:
    """A `Decoder`'s whole state. Ours says what is needed, so no weight can stay random."""
    with torch.device("meta"):
        decoder = Decoder(settings, contexts, vocabulary, PAD)
    needed = decoder.state_dict()
    theirs = {ours: _their_name(ours, needed, settings) for ours in needed}
    taken = tensors.take({theirs[ours]: tensor.shape for ours, tensor in needed.items()})
    for band in range(len(decoder.tokens.bands)):
        table = f"{BANDS}.{band}.0.weight"
        tied = f"{SOFTMAX}.{f'tail.{band - 1}.2' if band else 'head.word_proj'}.weight"
        if not torch.equal(tensors.take({tied: taken[table].shape})[tied], taken[table]):
            raise tensors.error(f"{tied} differs from {table}, to which it should be tied")
    tensors.ignore(BUFFERS)
    return {ours: taken[name] for ours, name in theirs.items()}


def _their_name(ours: str, needed: Mapping[str, Tensor], settings: DecoderSettings) -> str:
    if ours.startswith("body.initial."):
        is_memory, layer = divmod(int(ours.rpartition(".")[2]), len(settings.kernels))
        return f"decoder.{'hc'[is_memory]}.{layer}"
    if ours.endswith("weights.0") and f"{ours[:-1]}1" not in needed:
        ours = ours.replace("weights.0", "in_proj_weight")  # query, key and value in one
    of_body = _OF_LSTM if settings.mixer == "lstm" else _OF_LAYERS
    for pattern, name in (_OF_TOKENS | of_body).items():
        ours = re.sub(pattern, name, ours)
    return ours
