"""Metrics and subsets, in the vocabulary of `results.csv` and in words."""

from dataclasses import dataclass

METRIC_NAMES = {
    "bleu4": "BLEU-4",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "entity_precision": "entity precision",
    "entity_recall": "entity recall",
    "person_precision": "name precision",
    "person_recall": "name recall",
}
SUBSET_PHRASES = {
    "all": "{}",
    "in_context": "in-context {}",
    "out_of_context": "out-of-context {}",
}


@dataclass(frozen=True)
class Measure:
    """A metric over a subset of the test set."""

    metric: str
    subset: str = "all"

    @property
    def name(self) -> str:
        return SUBSET_PHRASES[self.subset].format(METRIC_NAMES[self.metric])


SEVEN = tuple(Measure(metric) for metric in METRIC_NAMES)
CIDER = Measure("cider")
ENTITY_RECALL = Measure("entity_recall")
ENTITIES_IN_CONTEXT = Measure("entity_recall", "in_context")
ENTITIES_OUT_OF_CONTEXT = Measure("entity_recall", "out_of_context")
NAMES_IN_CONTEXT = Measure("person_recall", "in_context")
NAMES_OUT_OF_CONTEXT = Measure("person_recall", "out_of_context")
