"""A captioner that needs no training: one sentence of the text that it is shown."""

from dataclasses import dataclass

from cutline.conditions.clauses import trimmed
from cutline.conditions.sentence_choice import ranked_sentences
from cutline.conditions.sentence_ranking import ranker_revision
from cutline.corpus.sample import Sample
from cutline.models.model import Model, Samples
from cutline.support.printable import printable


@dataclass
class Extractive(Model):
    """It never looks at the photo itself, though its selector may."""

    is_ranked: bool = True
    """Its text has a sentence a line, the best first. Any other is ranked as an article is."""
    mask: str = "___"
    most_words: int = 35

    @property
    def identity(self) -> list[str]:
        return [repr(self), ranker_revision()]

    def write(self, samples: Samples) -> list[str]:
        return [trimmed(self._best(printable(one.text)), self.most_words) for one in samples]

    def _best(self, text: str) -> str:
        lines = tuple(text.split("\n"))
        if self.is_ranked:
            return lines[0]
        shown = Sample(id="", article_id="", split="test", caption="", paragraphs=lines)
        return next((one.text for one in ranked_sentences(shown)), "")
