"""A captioner that needs no training and ignores the photo: one sentence of the article."""

import re
from dataclasses import dataclass

from cutline.annotate.mentions import mentions, sentences
from cutline.models.model import Model, Samples
from cutline.support.printable import printable

_ASIDE = re.compile(r"\s*[(\[][^()\[\]]*[)\]]")
_CLAUSE_END = re.compile(r"[,;:]$|^[–—]$")


@dataclass
class Extractive(Model):
    """Reads a context whose paragraphs come nearest the photo first.

    The weights were chosen by CIDEr on the validation split of a real corpus.
    """

    mask: str = "___"
    paragraph_cost: float = 1.0
    place_gain: float = 0.1
    name_gain: float = 1.0
    length_cost: float = 0.2
    best_words: int = 25
    most_words: int = 30

    def write(self, samples: Samples) -> list[str]:
        return [self._best(printable(sample.text)) for sample in samples]

    def _best(self, text: str) -> str:
        candidates = [
            (self._merit(trimmed := self._trimmed(sentence), distance, place), trimmed)
            for distance, paragraph in enumerate(text.splitlines())
            for place, sentence in enumerate(sentences(paragraph))
        ]
        return max(candidates, key=lambda candidate: candidate[0], default=(0, ""))[1]

    def _merit(self, sentence: str, distance: int, place: int) -> float:
        names = sum(found.start > 0 or " " in found.text for found in mentions(sentence))
        return (
            self.name_gain * min(names, 3)
            - self.paragraph_cost * distance
            + self.place_gain * place
            - self.length_cost * abs(len(sentence.split()) - self.best_words)
        )

    def _trimmed(self, sentence: str) -> str:
        """Without asides and, if long, ended at a clause. One with no clause stays whole."""
        words = (_ASIDE.sub("", sentence).strip() or sentence).split()
        ends = [n + 1 for n, word in enumerate(words) if _CLAUSE_END.search(word)]
        fitting = [end for end in ends if self.most_words // 2 <= end <= self.most_words]
        if len(words) > self.most_words and fitting:
            return " ".join(words[: fitting[-1]]).rstrip(",;:–— ") + "."
        return " ".join(words)
