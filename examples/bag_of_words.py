"""A model of one's own in cutline's grid: a GRU that starts from the article's words and the
photo's colours. From this folder: cutline demo --preset bag_of_words.toml
"""

import zlib

import numpy as np
import torch
from torch import nn

END = 256  # captions are written in bytes; this one starts and ends them
IGNORED = -100
BUCKETS = 4096


class BagOfWords(nn.Module):
    mask = "[hidden]"

    def __init__(self, vision, options):
        super().__init__()
        width = options.get("width", 64)
        self.words = nn.Embedding(BUCKETS, width)
        self.colours = nn.Linear(8 * 8 * 3, width) if vision else None
        self.bytes = nn.Embedding(END + 1, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.output = nn.Linear(width, END + 1)

    def loss(self, samples):
        rows = [self._tensor([END, *sample.caption.encode(), END]) for sample in samples]
        tokens = nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=IGNORED)
        inputs, targets = tokens[:, :-1].clamp(min=0), tokens[:, 1:]  # (batch, time)
        state = self._read([s.text for s in samples], [s.image for s in samples])
        hidden, _ = self.gru(self.bytes(inputs), state)
        total = nn.functional.cross_entropy(self.output(hidden).mT, targets, reduction="sum")
        return total, int((targets != IGNORED).sum())

    def generate(self, texts, images):
        state = self._read(texts, images)
        tokens = self._tensor([[END]] * len(texts))  # (batch, time)
        for _ in range(80):
            hidden, state = self.gru(self.bytes(tokens[:, -1:]), state)
            tokens = torch.cat([tokens, self.output(hidden).argmax(-1)], dim=1)
        rows = ([*row, END] for row in tokens[:, 1:].tolist())
        return [bytes(row[: row.index(END)]).decode(errors="replace") for row in rows]

    def _read(self, texts, images):
        """The GRU's first state, (1, batch, width)."""
        words = [[zlib.crc32(word.encode()) % BUCKETS for word in text.split()] for text in texts]
        state = torch.stack([self.words(self._tensor(ids or [0])).mean(0) for ids in words])
        if self.colours is not None:
            thumbnails = np.stack([image.resize((8, 8)) for image in images])
            state = state + self.colours(self._tensor(thumbnails).flatten(1) / 255)
        return state[None].tanh()

    def _tensor(self, values):
        return torch.as_tensor(values, device=self.output.weight.device)
