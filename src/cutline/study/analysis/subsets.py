"""Which entities of the published captions each subset counts."""

from collections.abc import Callable, Sequence

from cutline.corpus.sample import Entity
from cutline.scoring.entities import matches
from cutline.study.cells import Evidence


def are_in_context(entities: Sequence[Entity], evidence: Evidence) -> list[bool]:
    """By text alone: a tagger may label one name differently in a caption and in its article."""
    return matches(entities, evidence.context_entities, "text")


def _by_context(wanted: bool) -> Callable[[Evidence], list[Entity]]:
    def select(evidence: Evidence) -> list[Entity]:
        entities = evidence.caption_entities
        places = zip(entities, are_in_context(entities, evidence), strict=True)
        return [entity for entity, is_in_context in places if is_in_context == wanted]

    return select


MENTION_SUBSETS: dict[str, Callable[[Evidence], list[Entity]]] = {
    "in_context": _by_context(True),
    "out_of_context": _by_context(False),
}
"""Only recall is defined on these, since they divide the reference's mentions."""
