"""Which test samples, and which entities of their references, each subset counts."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from cutline.analysis.measures import BUCKETS, LABEL, Measure
from cutline.corpus.sample import Entity
from cutline.runs.cells import Evidence
from cutline.scoring.entities import PERSON, matches
from cutline.scoring.statistic import Floats

Mask = NDArray[np.bool_]

RECALLED_LABELS = {
    "entity_recall": None,
    "person_recall": (PERSON,),
    "name_share": (PERSON,),
    "place_recall": ("GPE", "LOC", "FAC"),
}
"""The metrics that count reference mentions, and their labels. None means all."""
WITH_PEOPLE = ("with_people", "with_people_in_context", *BUCKETS)
ABOUT_PEOPLE = (*WITH_PEOPLE, "without_people")
IN_CONTEXT = ("in_context", "with_people_in_context", *BUCKETS)


def are_in_context(entities: Sequence[Entity], evidence: Evidence) -> list[bool]:
    """By text alone: a tagger may label one name differently in a caption and in its article."""
    return matches(entities, evidence.context_entities, "text")


class Subsets:
    """The references' mentions end to end, so that a run is one flag a mention."""

    def __init__(self, evidence: Sequence[Evidence]) -> None:
        self.knows_people = all(item.boxes is not None for item in evidence)
        self._has_people = np.array([bool(item.boxes) for item in evidence])
        counts = [len(item.caption_entities) for item in evidence]
        labels = [entity.label for item in evidence for entity in item.caption_entities]
        self.labels = [name for name, _ in Counter(sorted(labels)).most_common()]
        """The most frequent first."""
        numbers = {name: number for number, name in enumerate(self.labels)}
        self._label = np.array([numbers[name] for name in labels], np.int64)
        self._sample = np.repeat(np.arange(len(evidence)), counts)
        self._in_context = np.array(
            [flag for item in evidence for flag in are_in_context(item.caption_entities, item)],
            bool,
        )

    def samples(self, subset: str) -> Mask:
        """(samples,), as far as the corpus decides."""
        if subset in ABOUT_PEOPLE:
            return self._has_people == (subset in WITH_PEOPLE)
        return np.ones(len(self._has_people), bool)

    def mentions(self, measure: Measure, in_context: Mask | None = None) -> Mask:
        """(mentions,) those of the right label, in or out of the study's context or another."""
        in_context = self._in_context if in_context is None else in_context
        labels, subset = RECALLED_LABELS[measure.metric], measure.subset
        if subset.startswith(LABEL):
            labels = (subset.removeprefix(LABEL),)
        wanted = np.array([labels is None or name in labels for name in self.labels], bool)
        if subset in (*IN_CONTEXT, "out_of_context"):
            return wanted[self._label] & (in_context == (subset in IN_CONTEXT))
        return wanted[self._label]

    def count(self, mentions: Mask) -> Floats:
        """(mentions,) to how many each sample has (samples,)."""
        return np.bincount(self._sample, mentions, len(self._has_people)).astype(np.float64)
