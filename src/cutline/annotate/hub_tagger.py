"""Entities from a Hugging Face token-classification model."""

import itertools
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from cutline.annotate.tagger import Found, Span, Tagger
from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.pretrained import load_pretrained, load_tokenizer

_LABELS = {"PER": "PERSON"}
_LONGEST_WINDOW = 512
_TOKENS_PER_PASS = 4096


class HubTagger(Tagger):
    _batch_size = 64

    def __init__(self, name: str, device: str | None = None) -> None:
        self.name = name
        self._device = device
        self.hub_models = (name,)

    @cached_property
    def signature(self) -> str:
        folder = Path(self.name).expanduser()
        name = folder.resolve().name if folder.is_dir() else self.name
        return f"{name}@{hub.revision(self.name)[:12]}"

    def _find(self, texts: list[str], verbs: bool) -> list[Found]:
        tokenizer, model = _load(self.name, self.signature, self._device)
        encodings = tokenizer(texts, verbose=False).encodings
        tags = _tag_tokens(encodings, tokenizer, model)
        return [
            (join_words(_words(text, encoding, token_tags)), None)
            for text, encoding, token_tags in zip(texts, encodings, tags, strict=True)
        ]


def windows(length: int, size: int) -> Iterator[tuple[range, range]]:
    """Overlapping stretches of tokens to read, each with the middle part whose tags are kept."""
    margin = size // 8
    kept = 0
    while kept < length:
        start = max(0, kept - margin)
        stop = min(length, start + size)
        keep = range(kept, stop if stop == length else stop - margin)
        yield range(start, stop), keep
        kept = keep.stop


def join_words(words: Iterable[Span]) -> list[Span]:
    """Entities from tagged words, in the IO, BIO, BIOES or BILOU scheme."""
    entities: list[Span] = []
    open_label = None
    for start, end, tag in words:
        if tag == "O":
            open_label = None
            continue
        place, label = (tag[0], tag[2:]) if tag[1:2] in ("-", "_") else ("I", tag)
        label = _LABELS.get(label, label)
        if label == open_label and place in "IEL":
            start = entities.pop()[0]
        entities.append((start, end, label))
        open_label = label if place in "BI" else None
    return entities


def _words(text: str, encoding: Any, tags: list[str]) -> Iterator[Span]:
    """Whole words, each with the tag of its first piece."""
    pieces = [
        (word, start, end)
        for word, (start, end) in zip(encoding.word_ids, encoding.offsets, strict=True)
        if word is not None
    ]
    tagged = zip(pieces, tags, strict=True)
    for _, group in itertools.groupby(tagged, key=lambda piece: piece[0][0]):
        word = list(group)
        # SentencePiece counts the space before a word, and punctuation after it, as part of it.
        while len(word) > 1 and word[-1][1] == "O":
            _, start, end = word[-1][0]
            if any(map(str.isalnum, text[start:end])):
                break
            word.pop()
        start, end = word[0][0][1], word[-1][0][2]
        if letters := text[start:end].lstrip():
            yield end - len(letters), end, word[0][1]


def _tag_tokens(encodings: list[Any], tokenizer: Any, model: Any) -> list[list[str]]:
    """For each text, the tag of every token that the tokenizer did not add itself."""
    import torch

    # RoBERTa's first two positions are not usable.
    positions = getattr(model.config, "max_position_embeddings", _LONGEST_WINDOW + 2) - 2
    limit = min(_LONGEST_WINDOW, positions, tokenizer.model_max_length)
    rows = []  # the text's number, a window's token ids, and which of them to keep
    for number, encoding in enumerate(encodings):
        own = [index for index, word in enumerate(encoding.word_ids) if word is not None]
        if not own:
            continue
        ids = encoding.ids
        opening, body, closing = ids[: own[0]], ids[own[0] : own[-1] + 1], ids[own[-1] + 1 :]
        for read, keep in windows(len(body), limit - len(opening) - len(closing)):
            shift = len(opening) - read.start
            window = opening + body[read.start : read.stop] + closing
            rows.append((number, window, slice(keep.start + shift, keep.stop + shift)))

    tags: list[list[str]] = [[] for _ in encodings]
    step = max(1, _TOKENS_PER_PASS // max((len(window) for _, window, _ in rows), default=1))
    for first in range(0, len(rows), step):
        batch = rows[first : first + step]
        inputs = tokenizer.pad(
            {"input_ids": [window for _, window, _ in batch]},
            padding_side="right",
            return_attention_mask=True,
            return_tensors="pt",
        )
        # A caller in the middle of mixed-precision training must get the same tags as any other.
        with torch.inference_mode(), torch.autocast(model.device.type, enabled=False):
            best = model(**inputs.to(model.device)).logits.argmax(-1)  # (windows, tokens)
        for (number, _, kept), classes in zip(batch, best.tolist(), strict=True):
            tags[number] += [model.config.id2label[index] for index in classes[kept]]
    return tags


@cache
def _load(name: str, signature: str, device: str | None) -> tuple[Any, Any]:
    """`signature` only tells apart the models that one folder has held."""
    import torch

    remedy = "Name a token-classification model, such as dslim/bert-base-NER."
    untrained = f"{name}: this model was not trained to tag entities. {remedy}"
    model = load_pretrained(name, "AutoModelForTokenClassification", if_partial=untrained)
    if "O" not in model.config.id2label.values():
        raise InputError(untrained)
    tokenizer = load_tokenizer(name)
    if not tokenizer.is_fast:
        raise InputError(f"{name}: its tokenizer gives no character offsets. {remedy}")
    chosen = device or torch.accelerator.current_accelerator(check_available=True)
    return tokenizer, model.to(chosen or "cpu").eval()
