"""JoGANIC's template: which of five components a caption has."""

from cutline.annotate.taggers import Tagged
from cutline.corpus.sample import Annotation

ENTITY_COMPONENTS = {
    "who": {"PERSON", "NORP", "ORG"},
    "when": {"DATE", "TIME"},
    "where": {"FAC", "GPE", "LOC"},
    "misc": {
        *("PRODUCT", "WORK_OF_ART", "LAW", "LANGUAGE", "PERCENT"),
        *("MONEY", "QUANTITY", "ORDINAL", "CARDINAL", "EVENT"),
    },
}
COMPONENTS = (*ENTITY_COMPONENTS, "context")


def template_flags(caption: Tagged) -> tuple[bool, ...]:
    return _flags({entity.label for entity in caption.entities}, bool(caption.has_verb))


def shipped_flags(caption: Annotation) -> tuple[bool, ...] | None:
    """None unless the caption came with both its entities and its parts of speech."""
    if caption.entities is None or caption.parts_of_speech is None:
        return None
    has_verb = any(label == "VERB" for *_, label in caption.parts_of_speech)
    return _flags({label for *_, label in caption.entities}, has_verb)


def _flags(labels: set[str], has_verb: bool) -> tuple[bool, ...]:
    return (*(bool(labels & wanted) for wanted in ENTITY_COMPONENTS.values()), has_verb)
