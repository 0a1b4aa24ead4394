"""From samples to the contexts that a decoder attends to."""

from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import nn

from cutline.conditions.detector import DetectorSettings
from cutline.conditions.sample import ConditionedSample
from cutline.core.errors import InputError
from cutline.models.encoders.base import Features, FrozenEncoder
from cutline.models.encoders.image import ImageEncoder
from cutline.models.encoders.pool import EncoderPool
from cutline.models.settings import Blueprint


class Contexts(nn.Module):
    """The frozen encoders, and the little that is learned between them and the decoder."""

    def __init__(self, blueprint: Blueprint, pool: EncoderPool) -> None:
        super().__init__()
        captioner, settings = blueprint.captioner, blueprint.captioner.decoder
        name, limit = captioner.text_encoder, captioner.context.tokens
        self.encoders: dict[str, FrozenEncoder[Any]] = {}
        self.image_encoder: ImageEncoder | None = None
        if blueprint.image_encoder:
            choose = pool.random_image if blueprint.is_image_encoder_random else pool.image
            self.encoders["image"] = self.image_encoder = choose(blueprint.image_encoder)
            if blueprint.is_image_encoder_random:
                # No name can bring these weights back, so they are saved with the model.
                self.random_backbone = self.image_encoder.backbone
        self.layer_mix: nn.Parameter | None = None
        if settings.article == "word_vectors":
            source, span = captioner.word_vectors, captioner.context.span
            self.encoders["article"] = pool.word_vectors(source, name, limit, span)
        else:
            self.encoders["article"] = text_encoder = pool.text(name, limit)
            if captioner.context.windows > 1:
                self.encoders["article"] = pool.windowed_text(name, captioner.context)
            if settings.article == "layer_mix":
                self.layer_mix = nn.Parameter(torch.rand(text_encoder.layers))
        if settings.entity_guidance:
            self.encoders["entities"] = self.encoders["article"]
        if settings.faces and self.image_encoder:
            self.encoders["faces"] = pool.faces
        if settings.objects and self.image_encoder:
            detector, reads_stored = blueprint.detector, not captioner.detect_objects
            self.encoders["obj"] = pool.objects(
                self.image_encoder, detector or DetectorSettings(), reads_stored
            )
        if settings.entity_embedding:
            self.encoders["entity_vectors"] = pool.entity_vectors(captioner.entity_vectors or "")

        self.widths = {name: encoder.width for name, encoder in self.encoders.items()}
        self.projections = nn.ModuleDict()
        if settings.project_contexts:
            for name, width in self.widths.items():
                self.projections[name] = nn.Sequential(
                    nn.Linear(width, settings.width), nn.LayerNorm(settings.width)
                )
            self.widths = dict.fromkeys(self.widths, settings.width)

    def train(self, mode: bool = True) -> Self:
        return super().train(False)  # nothing here has dropout, and a backbone must stay frozen

    def frozen(self, samples: Sequence[ConditionedSample]) -> dict[str, Features]:
        return {name: encoder(inputs_of(name, samples)) for name, encoder in self.encoders.items()}

    def forward(self, samples: Sequence[ConditionedSample]) -> dict[str, Features]:
        contexts = {}
        for name, (values, is_padding) in self.frozen(samples).items():
            if values.ndim == 4 and self.layer_mix is not None:  # (layers, batch, tokens, width)
                weights = self.layer_mix.softmax(0).to(values.dtype)
                values = torch.mv(values.flatten(1).T, weights).view(values.shape[1:])
            elif values.ndim == 4:
                values = values[-1]
            if name in self.projections:
                values = self.projections[name](values)
            contexts[name] = Features(values, is_padding)
        return contexts


def inputs_of(context: str, samples: Sequence[ConditionedSample]) -> list[Any]:
    if context == "article":
        return [sample.text for sample in samples]
    if context == "entities":
        return [", ".join(sample._entities or ()) for sample in samples]
    if context == "entity_vectors":
        return [sample._entities or () for sample in samples]
    return photos_of(samples)


def photos_of(samples: Sequence[ConditionedSample]) -> list[Any]:
    if any(sample._photo is None for sample in samples):
        raise InputError("This model was trained with photos. Give one, or use a text-only model.")
    return [sample._photo for sample in samples]
