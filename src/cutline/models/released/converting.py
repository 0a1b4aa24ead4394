"""A release to an ordinary model folder. Nothing is written until every tensor is accounted for."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from safetensors.torch import save_file

from cutline.core import hub
from cutline.core.errors import InputError
from cutline.core.files import atomic_path, file_digest, remove_scratch
from cutline.core.progress import notice
from cutline.core.settings import describe
from cutline.models.description import WEIGHTS, Description, save_description
from cutline.models.encoders.image import StoredFaces
from cutline.models.encoders.settings import ImageEncoderSettings
from cutline.models.encoders.subwords import Subwords
from cutline.models.news_captioner import Kept
from cutline.models.released.configuration import REMEDY, Configuration, read_configuration
from cutline.models.released.finding import Release
from cutline.models.released.weights import Tensors, decoder_sizes, take_decoder, take_resnet
from cutline.models.settings import Blueprint, CaptionerSettings

RESNET = "resnet"
FIRST_WORD = 3
"""After the start, padding and end tokens."""


def convert(release: Release, text_encoder: str, folder: Path) -> None:
    stated = read_configuration(release.config)
    notice(f"Converting Tell's {stated.name}, once, into {folder}")
    tensors = Tensors(release.weights)
    tensors.ignore(r"roberta\..*")  # never trained, so the published one serves
    sizes, vocabulary = decoder_sizes(stated, tensors)
    captioner = _captioner(release, stated, sizes, text_encoder)
    roberta = json.loads((hub.fetch(text_encoder, weights=False) / hub.CONFIG).read_bytes())
    widths = {"article": roberta["hidden_size"], "faces": StoredFaces.width}
    resnet = take_resnet(tensors) if "image" in stated.contexts else None
    if resnet:
        widths |= {"image": resnet.width, "obj": resnet.width}
    else:
        tensors.ignore(r"resnet\..*")  # saved with it, though its decoder never looks

    contexts = {name: widths[name] for name in stated.contexts}
    decoder = take_decoder(tensors, captioner.decoder, contexts, vocabulary)
    weights = {f"decoder.{key}": tensor for key, tensor in decoder.items()}
    if stated.weighs_layers:
        mix = tensors.take({"bert_weight": [roberta["num_hidden_layers"] + 1]})
        weights["contexts.layer_mix"] = mix["bert_weight"]
    tensors.require_none_left()
    kept = _kept(Subwords(text_encoder), vocabulary, tensors)

    for place in (folder, folder / RESNET):
        remove_scratch(place)
    if resnet:
        resnet.save(folder / RESNET)
    with atomic_path(folder / WEIGHTS) as scratch:
        save_file(weights, scratch)
    blueprint = Blueprint(
        captioner=captioner,
        image_encoder=ImageEncoderSettings(name=str(folder / RESNET)) if resnet else None,
        tagger=None,
        precision="fp32",  # as its authors test it
    )
    description = Description(
        name=stated.name,
        blueprint=blueprint,
        condition="original",
        seed=0,
        revisions=blueprint.revisions(),
        training={"corpus": stated.dataset, "converted_from": file_digest(release.weights)},
        vocabulary=kept,
    )
    save_description(description, folder)


def _captioner(
    release: Release, stated: Configuration, sizes: dict[str, Any], text_encoder: str
) -> CaptionerSettings:
    further = {"faces": "faces" in stated.contexts, "objects": "obj" in stated.contexts}
    context = {"selection": stated.selection, "tokens": stated.tokens}
    try:
        return CaptionerSettings.model_validate(
            {"text_encoder": text_encoder, "context": context, "decoder": sizes | further}
        )
    except ValidationError as error:
        cause = f"its sizes make no model ({describe(error)}). {REMEDY}"
        raise InputError.at(release.config, None, cause) from None


def _kept(subwords: Subwords, size: int, tensors: Tensors) -> Kept | None:
    """The tokenizer's ids are fairseq's, so a smaller vocabulary is its first tokens."""
    tokenizer = subwords.tokenizer
    if not FIRST_WORD < size <= (whole := tokenizer.get_vocab_size()):
        raise tensors.error(f"its vocabulary has {size:,} tokens, and RoBERTa's {whole:,}")
    if size == whole:
        return None
    return [(id, str(tokenizer.id_to_token(id))) for id in range(FIRST_WORD, size)]
