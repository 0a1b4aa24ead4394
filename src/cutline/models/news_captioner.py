"""Every model of the paper: frozen encoders under one configurable decoder."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from cutline.conditions.reader import COMPONENTS
from cutline.core.errors import InputError
from cutline.formats.generations import TokenLogProb
from cutline.models.contexts import Contexts, inputs_of
from cutline.models.decoder.attention import State
from cutline.models.decoder.decoder import Decoder, decode
from cutline.models.encoders.base import Features
from cutline.models.encoders.pool import EncoderPool
from cutline.models.encoders.runtime import upload
from cutline.models.encoders.subwords import MASK, Subwords
from cutline.models.encoders.text import TextEncoder
from cutline.models.model import CutOff, Model, Samples
from cutline.models.settings import Blueprint

# The tokens that a decoder writes: all of a tokenizer's, or just those in use.

MAX_CAPTION_TOKENS = 510
REMEMBERED_CAPTIONS = 4096

Kept = list[tuple[int, str]]
"""A cut vocabulary: each token's id in the tokenizer, and its spelling. Commonest first."""


class Vocabulary:
    def __init__(self, subwords: Subwords, kept: Kept | None = None) -> None:
        self.kept = kept
        self._subwords = subwords
        self.encode = lru_cache(REMEMBERED_CAPTIONS)(self._encode)
        if kept is None:
            self.start, self.pad, self.end = subwords.start, subwords.pad, subwords.end
            self.size: int = subwords.tokenizer.get_vocab_size()
        else:
            self.start, self.pad, self.end = range(3)
            self._spellings = dict(enumerate((spelling for _, spelling in kept), start=3))
            self._own_ids = {token: own for own, (token, _) in enumerate(kept, start=3)}
            self.size = len(kept) + 3

    @classmethod
    def of_captions(cls, subwords: Subwords, captions: Iterable[str]) -> "Vocabulary":
        """The tokens of `captions`. An uncased tokenizer's take their commonest letter case."""
        spellings: dict[int, Counter[str]] = defaultdict(Counter)
        is_uncased = subwords.split("News").ids == subwords.split("news").ids
        for caption in captions:
            split = subwords.split(caption)
            for id, token, (start, end) in zip(split.ids, split.tokens, split.offsets, strict=True):
                marker = token[: len(token) - len(token.removeprefix("##"))]
                spellings[id][marker + caption[start:end] if is_uncased else token] += 1
        ranked = sorted(
            set(spellings) - subwords.special, key=lambda id: (-spellings[id].total(), id)
        )
        return cls(subwords, [(id, spellings[id].most_common(1)[0][0]) for id in ranked])

    def decode(self, ids: Sequence[int]) -> str:
        tokenizer = self._subwords.tokenizer
        if self.kept is None:
            text = tokenizer.decode([id for id in ids if id not in self._subwords.special])
        else:
            text = tokenizer.decoder.decode(
                [self._spellings[i] for i in ids if i in self._spellings]
            )
        return str(text).strip()

    def spans(self, caption: str) -> list[tuple[int, int]]:
        """Where each token after the start lies in a stripped caption. The end has no width."""
        offsets = self._subwords.split(caption).offsets[:MAX_CAPTION_TOKENS]
        return [*offsets, (len(caption), len(caption))]

    def _encode(self, caption: str) -> tuple[int, ...]:
        """With start and end tokens. A token outside a cut vocabulary becomes padding, unscored."""
        ids = self._subwords.split(caption.strip()).ids[:MAX_CAPTION_TOKENS]
        if self.kept is not None:
            ids = [self._own_ids.get(id, self.pad) for id in ids]
        return (self.start, *ids, self.end)


# JoGANIC's guess at which components a caption will have.


class TemplatePredictor(nn.Module):
    def __init__(self, contexts: Mapping[str, int], width: int, dropout: float) -> None:
        super().__init__()
        summarised = ("article", "image", "entity_vectors")
        self.network = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(sum(contexts.get(name, 0) for name in summarised), width),
            nn.Tanh(),
            nn.Dropout(dropout),
            nn.Linear(width, len(COMPONENTS)),
        )

    def forward(self, contexts: Mapping[str, Features]) -> Tensor:
        """Logits, (batch, components), from the article's first token and the others' means."""
        summary = [contexts["article"].values[:, 0]]
        if "image" in contexts:
            summary.append(contexts["image"].values.mean(dim=1))
        if "entity_vectors" in contexts:
            summary.append(_mean(contexts["entity_vectors"]))
        return self.network(torch.cat(summary, dim=-1)).float()


def _mean(context: Features) -> Tensor:
    """(batch, width), which is zero for a sample with nothing in it."""
    values, is_padding = context
    if is_padding is None:
        return values.mean(dim=1)
    is_there = ~is_padding[..., None]
    return (values * is_there).sum(dim=1) / is_there.sum(dim=1).clamp(min=1)


USUAL_CAPTION_TOKENS = 25
TINY_PARAMETERS = 1_000_000


class NewsCaptioner(nn.Module, Model):
    mask, can_score = MASK, True

    def __init__(self, blueprint: Blueprint, vocabulary: Vocabulary, pool: EncoderPool) -> None:
        super().__init__()
        self.blueprint = blueprint
        self.settings = settings = blueprint.captioner.decoder
        self.vocabulary = vocabulary
        self.pool, self.runtime = pool, pool.runtime
        self.contexts = Contexts(blueprint, pool)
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
    def generate(self, samples: Samples) -> list[str]:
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
