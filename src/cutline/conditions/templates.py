"""JoGANIC's template: which of five components a caption has."""

from cutline.annotate.taggers import Tagged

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
    labels = {entity.label for entity in caption.entities}
    return (
        *(bool(labels & wanted) for wanted in ENTITY_COMPONENTS.values()),
        bool(caption.has_verb),
    )
