"""A user's own models. A release stores its own copy, since the source is part of their keys."""

import zlib

import numpy as np
import torch
from torch import nn

WORDS = ("harbour", "market", "school", "bridge", "garden", "station", "library", "square")
ASKED = []
"""The text of every sample that `Counting` was asked to caption."""
BEFORE_ANSWERING = []
"""Functions to call first, by which a job is stopped half way."""


def fingerprint(text, image):
    return zlib.crc32(text.encode() + (image.tobytes() if image else b""))


class Counting:
    """Its answers follow every letter and pixel, and no rounding enters them."""

    mask = "[gone]"

    def generate(self, texts, images):
        for call in BEFORE_ANSWERING:
            call()
        ASKED.extend(texts)
        return [f"Photo {fingerprint(*shown)}." for shown in zip(texts, images, strict=True)]

    def log_probs(self, texts, images, captions):
        return [
            [(0, len(caption), -1 - fingerprint(text, image) % 64 / 8)]
            for text, image, caption in zip(texts, images, captions, strict=True)
        ]


class Chooser(nn.Module):
    """Chooses one word. Its weights are nested and tied, as a real model's are."""

    mask = "[hidden]"

    def __init__(self, vision, options):
        super().__init__()
        width = options["width"]
        self.words = nn.Embedding(len(WORDS), width)
        self.colours = nn.Linear(3, width) if vision else None
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(WORDS)))
        self.head[1].weight = self.words.weight

    def loss(self, samples):
        logits = self._logits([s.text for s in samples], [s.image for s in samples])
        targets = torch.tensor([len(s.caption) % len(WORDS) for s in samples], device=logits.device)
        return nn.functional.cross_entropy(logits, targets, reduction="sum"), len(samples)

    def generate(self, texts, images):
        return [f"At the {WORDS[n]}." for n in self._logits(texts, images).argmax(1).tolist()]

    def _logits(self, texts, images):
        state = self.words.weight[[len(text) % len(WORDS) for text in texts]]
        if self.colours is not None:
            means = np.stack([np.mean(image, axis=(0, 1)) / 255 for image in images])
            state = state + self.colours(torch.as_tensor(means).to(state))
        return self.head(state)
