"""Names as Tell counts them for its rare names: single words that are proper nouns."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from cutline.annotate.mentions import TOKEN
from cutline.annotate.spacy_tagger import SpacyTagger, idle_pipes, load_pipeline, package_folder
from cutline.annotate.tagger import Found, Tagger
from cutline.corpus.sample import Entity
from cutline.scoring.entities import Mentions

PROPER_NOUN = "PROPN"


class ProperNouns:
    """By part of speech where the tagger knows them, or else the capitalised words of entities."""

    def __init__(self, tagger: Tagger) -> None:
        self.are_tagged = isinstance(tagger, SpacyTagger) and tagger.finds_verbs
        self.rule = "proper-nouns" if self.are_tagged else "entity-words"
        self._tagger = _PartsOfSpeech(tagger.name) if self.are_tagged else tagger
        self.signature = f"{tagger.signature} {self.rule}"

    def find(self, texts: Sequence[str], label: str | None = None) -> Mentions:
        found = [tagged.entities for tagged in self._tagger.tag(texts, label=label)]
        return found if self.are_tagged else [_capitalised_words(entities) for entities in found]


class _PartsOfSpeech(SpacyTagger):
    """Gives each proper noun as an entity, so they are batched and cached as entities are."""

    def __init__(self, name: str) -> None:
        package = package_folder(name)
        folder = package or Path(name).expanduser().resolve()
        super().__init__(name, folder, is_package=bool(package))

    @cached_property
    def signature(self) -> str:
        return f"{super().signature} {PROPER_NOUN}"

    def _find(self, texts: list[str], verbs: bool) -> list[Found]:
        source = self.name if self._is_package else self._folder
        nlp = load_pipeline(source, self.signature.removesuffix(f" {PROPER_NOUN}"))
        idle = idle_pipes(nlp, verbs=True)
        documents = nlp.pipe(texts, disable=idle and [*idle, "ner"])
        nouns = ([word for word in words if word.pos_ == PROPER_NOUN] for words in documents)
        return [
            ([(word.idx, word.idx + len(word), PROPER_NOUN) for word in words], None)
            for words in nouns
        ]


def _capitalised_words(entities: Sequence[Entity]) -> list[Entity]:
    words = (word for entity in entities for word in TOKEN.findall(entity.text))
    return [Entity(word, PROPER_NOUN) for word in words if word[0].isalpha() and not word.islower()]
