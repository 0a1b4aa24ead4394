"""The tokens that a decoder writes: all of a tokenizer's, or just those in use."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from cutline.encoders.subwords import Subwords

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
