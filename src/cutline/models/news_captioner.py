"""Every model of the paper: frozen encoders under one configurable decoder."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from cutline.encoders.runtime import upload
from cutline.encoders.shelf import Shelf
from cutline.encoders.subwords import MASK
from cutline.encoders.text import TextEncoder
from cutline.models.contexts import Contexts, inputs_of
from cutline.models.decoder.decoder import Decoder
from cutline.models.decoder.state import State
from cutline.models.decoding import decode
from cutline.models.model import CutOff, Model, Samples
from cutline.models.settings import Blueprint
from cutline.models.template_predictor import TemplatePredictor
from cutline.models.vocabulary import Vocabulary
from cutline.scoring.generations import TokenLogProb
from cutline.support.errors import InputError

USUAL_CAPTION_TOKENS = 25
TINY_PARAMETERS = 1_000_000


class NewsCaptioner(nn.Module, Model):
    mask, can_score = MASK, True

    def __init__(self, blueprint: Blueprint, vocabulary: Vocabulary, shelf: Shelf) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.settings = settings = blueprint.captioner.decoder
        self.vocabulary = vocabulary
        self.shelf, self.runtime = shelf, shelf.runtime
        self.contexts = Contexts(blueprint, shelf)
        self.image_encoder = self.contexts.image_encoder
        self.decoder = Decoder(settings, self.contexts.widths, vocabulary.size, vocabulary.pad)
        self.predictor: TemplatePredictor | None = None
        if settings.templates == "predicted":
            self.predictor = TemplatePredictor(
                self.contexts.widths, settings.width, settings.dropout
            )
        size = sum(weight.numel() for weight in self.decoder.parameters())
        self.is_tiny = self.runtime.device.type == "cpu" and size < TINY_PARAMETERS

    @property
    def can_encode_ahead(self) -> bool:
        return not all(encoder.cache.is_full for encoder in self.contexts.encoders.values())

    def tokenize_ahead(self, samples: Samples) -> None:
        if isinstance(encoder := self.contexts.encoders["article"], TextEncoder):
            for sample in samples:
                if not encoder.cache.holds(encoder, sample.text):
                    encoder.ids(sample.text)
        for sample in samples:
            self.vocabulary.encode(sample.caption)

    def encode_ahead(self, samples: Samples) -> None:
        for name, encoder in self.contexts.encoders.items():
            encoder.encode_ahead(inputs_of(name, samples))

    def encode(self, samples: Samples) -> None:
        self.contexts.frozen(samples)

    def start(
        self, samples: Samples, queries: int = USUAL_CAPTION_TOKENS
    ) -> tuple[State, Tensor | None]:
        """A fresh decoder state, and the template's logits where they are predicted."""
        contexts = self.contexts(samples)
        logits = branch_weights = None  # (batch, components)
        if self.predictor is not None:
            logits = self.predictor(contexts)
            branch_weights = logits.sigmoid() / logits.shape[1]
        elif self.settings.templates == "oracle":
            flags = self._true_templates(samples)
            flags = flags + (flags.sum(dim=1, keepdim=True) == 0)  # none set: use every branch
            branch_weights = flags / flags.sum(dim=1, keepdim=True)
        return self.decoder.start(contexts, queries, branch_weights), logits

    def caption_tokens(self, samples: Samples) -> Tensor:
        """(batch, time) on the host, padded on the right."""
        rows = [self.vocabulary.encode(sample.caption) for sample in samples]
        length = max(map(len, rows))
        padded = [row + (self.vocabulary.pad,) * (length - len(row)) for row in rows]
        return torch.tensor(padded, device="cpu")

    def loss(self, samples: Samples) -> tuple[Tensor, int]:
        """Bits summed over the captions' tokens, and how many tokens there are."""
        log_probs, _, template_logits = self._scored(samples)
        loss, count = -log_probs.sum() / math.log(2), len(log_probs)
        if template_logits is not None:
            flags = self._true_templates(samples)
            loss = loss + count * F.binary_cross_entropy_with_logits(template_logits, flags)
        return loss, count

    @torch.no_grad()
    def write(self, samples: Samples) -> list[str]:
        vocabulary = self.eval().vocabulary
        first = torch.full((len(samples),), vocabulary.start, device=self.runtime.device)
        with self.runtime.autocast(), parametrize.cached():
            decoding = self.blueprint.captioner.decoding
            state, _ = self.start(samples, USUAL_CAPTION_TOKENS * decoding.beams)
            captions = decode(self.decoder.next_log_probs, state, first, vocabulary.end, decoding)
        return [
            (CutOff if len(ids) >= decoding.max_tokens else str)(vocabulary.decode(ids))
            for ids in captions
        ]

    @torch.no_grad()
    def score(self, samples: Samples) -> list[list[TokenLogProb]]:
        """Each caption's tokens, but for those outside a cut vocabulary."""
        with self.runtime.autocast():
            log_probs, is_scored, _ = self._scored(samples)
        values = iter(log_probs.tolist())
        return [
            [
                (*span, next(values))
                for span, is_known in zip(self.vocabulary.spans(sample.caption), row, strict=False)
                if is_known
            ]
            for sample, row in zip(samples, is_scored.tolist(), strict=True)
        ]

    def _scored(self, samples: Samples) -> tuple[Tensor, Tensor, Tensor | None]:
        """Log-probabilities (tokens,), their places (batch, time), and the template's logits."""
        tokens = self.caption_tokens(samples)
        targets = tokens[:, 1:]
        is_scored = targets != self.vocabulary.pad
        with parametrize.cached():
            state, template_logits = self.start(samples, targets.shape[1])
            hidden = self.decoder(upload(tokens[:, :-1], self.runtime.device), state)
        places = upload(is_scored.flatten().nonzero()[:, 0], hidden.device)
        scored = hidden.flatten(0, 1).index_select(0, places)  # (tokens, width)
        log_probs = self.decoder.tokens.target_log_probs(scored, targets[is_scored])
        return log_probs, is_scored, template_logits

    def _true_templates(self, samples: Samples) -> Tensor:
        if any(sample._template is None for sample in samples):
            raise InputError(
                "Oracle templates are read from the true caption. Use JoGANIC instead."
            )
        flags = [sample._template for sample in samples]
        return upload(flags, self.runtime.device).float()
