"""The metrics that are computed only on request, as they need a tagger, a corpus or a program."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np

from cutline.core.errors import InputError
from cutline.core.progress import notice
from cutline.data.annotation_cache import AnnotationCache
from cutline.formats.cleaning import CLEANINGS, clean, normalise
from cutline.formats.records import Entity
from cutline.metrics.entities import (
    F1_METRICS,
    RARE_METRICS,
    Mentions,
    f1_statistics,
    rare_statistics,
)
from cutline.metrics.matcher import Matcher, Vectors
from cutline.metrics.mentions import TOKEN
from cutline.metrics.meteor import Meteor, meteor_statistic
from cutline.metrics.names import DEFAULT_CLIP_MODEL, FURTHER_METRICS, metric_names
from cutline.metrics.statistic import Statistic, ratio
from cutline.metrics.taggers import (
    Found,
    SpacyTagger,
    Tagger,
    idle_pipes,
    load_pipeline,
    package_folder,
)

if TYPE_CHECKING:
    from cutline.data.corpus import Corpus


# Names as Tell counts them for its rare names: single words that are proper nouns.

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


__all__ = ["DEFAULT_CLIP_MODEL", "FURTHER_METRICS", "FurtherMetrics", "metric_names"]

References = Sequence[Sequence[str]]
CLIP_PREFIX, CLIP_WEIGHT = "A photo depicts ", 2.5  # Hessel et al. (2021)
_EXAMPLES = 3
_CAPTIONS_CHECKED = 20


class _Family(Protocol):
    """Metrics that share their work."""

    signature: dict[str, str]

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]: ...


class FurtherMetrics:
    """Some of `FURTHER_METRICS` on one test set, for any number of systems.

    Whatever is missing is an error at once, and the slow work waits for the first captions.
    METEOR's process ends with `close`, or else with this object.
    """

    def __init__(
        self,
        names: Sequence[str],
        *,
        references: References,
        tagger: Tagger | None,
        matching: str,
        cleaning: str,
        corpus: "Corpus | None",
        ids: Sequence[str],
        clip_model: str = DEFAULT_CLIP_MODEL,
        device: str | None = None,
    ) -> None:
        self.names = metric_names(names)
        self._families: list[_Family] = []
        self._meteor = Meteor() if "meteor" in self.names else None
        if set(F1_METRICS) & set(self.names):
            self._families.append(_F1(references, _required(tagger, "F1 needs"), matching))
        if set(RARE_METRICS) & set(self.names):
            tagger = _required(tagger, "Rare names need")
            self._families.append(_RareNames(references, tagger, matching, corpus))
        if self._meteor:
            self._families.append(_Meteor(references, self._meteor, cleaning))
        if "clip_score" in self.names:
            self._families.append(_ClipScore(references, ids, corpus, clip_model, device))
        self.signature = {k: v for family in self._families for k, v in family.signature.items()}
        """What the figures depend on, besides the tagger, the matching and the cleaning."""

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]:
        found: dict[str, Statistic] = {}
        for family in self._families:
            found |= family.statistics(generations)
        return {name: found[name] for name in self.names}

    def close(self) -> None:
        if self._meteor:
            self._meteor.close()


class _F1:
    def __init__(self, references: References, tagger: Tagger, matching: str) -> None:
        self._references, self._tagger, self._matching = references, tagger, matching
        self.signature: dict[str, str] = {}

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]:
        return f1_statistics(self._wanted, self._find(generations), self._matching)

    @cached_property
    def _wanted(self) -> Mentions:
        return _pooled(self._references, self._find(list(chain(*self._references))))

    def _find(self, texts: Sequence[str]) -> Mentions:
        return [tagged.entities for tagged in self._tagger.tag(texts, label="Tagging captions")]


class _RareNames:
    def __init__(
        self, references: References, tagger: Tagger, matching: str, corpus: "Corpus | None"
    ) -> None:
        if corpus is None:
            raise InputError("Rare names need the training captions. Add --corpus CORPUS.")
        if not corpus.counts()["train"]:
            raise InputError(
                f"Rare names are those that no training caption has, and {corpus.name} has no "
                "train split. Name a corpus with the captions that the system learnt from."
            )
        self._references, self._matching, self._corpus = references, matching, corpus
        self._nouns = ProperNouns(tagger)
        if not self._nouns.are_tagged:
            notice(
                f"The tagger {tagger.name} knows no proper nouns, so rare names are the "
                "capitalised words of its entities. For Tell's definition, use a spaCy model."
            )
        self.signature = {"rare": self._nouns.rule, "training": _signature_of(corpus)}

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]:
        given = self._nouns.find(generations, "Finding names")
        return rare_statistics(self._wanted, given, self._known, self._matching)

    @cached_property
    def _wanted(self) -> Mentions:
        found = self._nouns.find(list(chain(*self._references)), "Finding names")
        return _pooled(self._references, found)

    @cached_property
    def _known(self) -> list[str]:
        """Kept whole, since even reading a large training split takes minutes."""
        cache = AnnotationCache("training-names", self._nouns.signature)
        return cache.get([self._corpus.fingerprint], lambda _: [self._read()], batch_size=1)[0]

    def _read(self) -> list[str]:
        captions = [normalise(sample.caption) for sample in self._corpus.samples("train")]
        found = self._nouns.find(captions, "Finding names in training captions")
        return sorted({name.text for names in found for name in names})


class _Meteor:
    def __init__(self, references: References, program: Meteor, cleaning: str) -> None:
        self._program, self._clean = program, CLEANINGS[cleaning]
        self._references = [[self._clean(text) for text in group] for group in references]
        self.signature = {"meteor": program.signature}
        if cleaning != "tell":
            notice("METEOR's stems, synonyms and weights are English, whatever the captions are.")

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]:
        counts = self._program.counts(self._references, list(map(self._clean, generations)))
        return {"meteor": meteor_statistic(counts)}


class _ClipScore:
    def __init__(
        self,
        references: References,
        ids: Sequence[str],
        corpus: "Corpus | None",
        model: str,
        device: str | None,
    ) -> None:
        if corpus is None:
            raise InputError("CLIPScore needs the photos. Add --corpus CORPUS.")
        self._ids, self._hashes, self._corpus = ids, _photo_hashes(corpus, ids), corpus
        pairs = islice(zip(ids, references, strict=True), _CAPTIONS_CHECKED)
        if not any(clean(corpus.sample(id).caption) in map(clean, group) for id, group in pairs):
            notice(
                f"The first references are not the captions that {corpus.name} has under their "
                "ids. If the ids agree by chance, CLIPScore is of the wrong photos."
            )
        self._matcher = Matcher(model, device)
        self.signature = {"clip": self._matcher.signature, "photos": _signature_of(corpus)}

    def statistics(self, generations: Sequence[str]) -> dict[str, Statistic]:
        prompts = [CLIP_PREFIX + normalise(text) for text in generations]
        texts = self._matcher.texts(prompts, label="Embedding captions")
        cosines = np.einsum("nd,nd->n", self._photos, texts, dtype=np.float64)
        # The prefix alone fits any photo a little, which would reward saying nothing.
        has_words = [bool(clean(text).strip()) for text in generations]
        mean = ratio(CLIP_WEIGHT * cosines.clip(min=0) * has_words, np.ones(len(cosines)))
        return {"clip_score": replace(mean, limits=(0.0, 100 * CLIP_WEIGHT))}

    @cached_property
    def _photos(self) -> Vectors:
        """(samples, width)"""
        loaders = {
            key: partial(self._corpus.image, id)
            for key, id in zip(self._hashes, self._ids, strict=True)
        }
        rows = {key: row for row, key in enumerate(loaders)}
        vectors = self._matcher.photos(loaders, label="Embedding photos")
        return vectors[[rows[key] for key in self._hashes]]


def _photo_hashes(corpus: "Corpus", ids: Sequence[str]) -> list[str]:
    known = {entry.id: entry.image_hash for entry in corpus.entries()}
    if absent := [id for id in ids if id not in known]:
        theirs = [entry.id for entry in corpus.index("test")[:_EXAMPLES]] or [*known][:_EXAMPLES]
        ours = f"such as {', '.join(map(repr, absent[:_EXAMPLES]))}" if any(absent) else "no id"
        raise InputError(
            f"CLIPScore finds each photo by id, and {corpus.name} lacks {len(absent):,} of the "
            f"{len(ids):,} samples ({ours}). Give them its ids, such as "
            f"{', '.join(map(repr, theirs))}."
        )
    return [known[id] for id in ids]


def _required(tagger: Tagger | None, needs: str) -> Tagger:
    if tagger is None:
        raise InputError(f"{needs} a tagger. Name one with --tagger, or leave the metric out.")
    return tagger


def _pooled(references: References, found: Mentions) -> Mentions:
    """From one list for each reference to one for each sample."""
    each = iter(found)
    return [list(chain(*islice(each, len(group)))) for group in references]


def _signature_of(corpus: "Corpus") -> str:
    return corpus.fingerprint[:12]
