import re

from hypothesis import given
from hypothesis import strategies as st

from cutline.conditions.masks import change_text, entity_list
from cutline.conditions.rates import text_rates
from cutline.conditions.registry import CONDITIONS
from cutline.corpus.sample import Entity

TEXT = 'Mara Quill\'s shop ("in Port Elin, N.Y.") had a <mask> sale.\nMara Quill smiled.'
NAMES = {"Mara Quill": "PERSON", "Port Elin, N.Y.": "GPE"}
ENTITIES = [
    Entity(match[0], NAMES[match[0]], *match.span())
    for match in re.finditer("|".join(map(re.escape, NAMES)), TEXT)
]


def changed(change, labels=None, seed=0):
    return change_text(change, TEXT, ENTITIES, labels, "#", seed)


def test_em_masks_each_entity_word_and_keeps_the_punctuation():
    assert changed("mask_entities") == '# #\'s shop ("in # #, #.") had a <mask> sale.\n# # smiled.'
    assert changed("mask_entities", ["GPE"]).count("#") == 3


@given(st.integers(0, 1000))
def test_nem_masks_as_many_other_words(seed):
    masked = changed("mask_others", ["PERSON"], seed)
    assert masked.count("#") == 4
    assert masked.count("Mara Quill") == 2
    assert "Port Elin, N.Y." in masked
    assert masked == changed("mask_others", ["PERSON"], seed)


def test_nem_varies_with_the_sample_and_stops_when_words_run_out():
    assert len({changed("mask_others", ["GPE"], seed) for seed in range(9)}) > 1
    entities = [Entity("Mara Quill", "PERSON", 0, 10)]
    assert change_text("mask_others", "Mara Quill won.", entities, None, "#", 0) == "Mara Quill #."


def test_eo_keeps_mentions_in_order_with_repeats():
    assert changed("entities_only") == "Mara Quill, Port Elin, N.Y., Mara Quill"


def test_entity_guidance_has_no_repeats_and_is_masked_under_em_alone():
    assert entity_list("mask_others", ENTITIES, None, "#") == tuple(NAMES)
    assert entity_list("mask_entities", ENTITIES, None, "#") == ("# #", "# #, #.")


def test_the_reported_rate_is_the_achieved_one():
    for name in ("em", "nem"):
        masks = changed(CONDITIONS[name].text).count("#")
        assert text_rates(CONDITIONS[name], TEXT, ENTITIES, None) == {"mask_rate": (masks, 14)}
