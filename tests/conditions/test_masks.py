import re

from hypothesis import given
from hypothesis import strategies as st

from cutline.conditions.builtin import entity_list
from cutline.conditions.registry import CONDITIONS, Given, ProbeSettings
from cutline.formats.records import Entity

TEXT = 'Mara Quill\'s shop ("in Port Elin, N.Y.") had a <mask> sale.\nMara Quill smiled.'
NAMES = {"Mara Quill": "PERSON", "Port Elin, N.Y.": "GPE"}
ENTITIES = [
    Entity(match[0], NAMES[match[0]], *match.span())
    for match in re.finditer("|".join(map(re.escape, NAMES)), TEXT)
]


def knowing(labels=None, seed=0, entities=ENTITIES):
    return Given(probes=ProbeSettings(masked_labels=labels), seed=seed, mask="#", entities=entities)


def changed(name, labels=None, seed=0):
    return CONDITIONS[name].apply(TEXT, knowing(labels, seed))


def test_em_masks_each_entity_word_and_keeps_the_punctuation():
    assert changed("em") == '# #\'s shop ("in # #, #.") had a <mask> sale.\n# # smiled.'
    assert changed("em", ["GPE"]).count("#") == 3


@given(st.integers(0, 1000))
def test_nem_masks_as_many_other_words(seed):
    masked = changed("nem", ["PERSON"], seed)
    assert masked.count("#") == 4
    assert masked.count("Mara Quill") == 2
    assert "Port Elin, N.Y." in masked
    assert masked == changed("nem", ["PERSON"], seed)


def test_nem_varies_with_the_sample_and_stops_when_words_run_out():
    assert len({changed("nem", ["GPE"], seed) for seed in range(9)}) > 1
    entities = [Entity("Mara Quill", "PERSON", 0, 10)]
    assert CONDITIONS["nem"].apply("Mara Quill won.", knowing(entities=entities)) == "Mara Quill #."


def test_eo_keeps_mentions_in_order_with_repeats():
    assert changed("eo") == "Mara Quill, Port Elin, N.Y., Mara Quill"


def test_entity_guidance_has_no_repeats_and_is_masked_under_em_alone():
    assert entity_list(ENTITIES) == tuple(NAMES)
    assert entity_list(ENTITIES, knowing()) == ("# #", "# #, #.")
    assert [name for name in CONDITIONS if CONDITIONS[name].hides_entities] == ["em"]


def test_the_reported_rate_is_the_achieved_one():
    for name in ("em", "nem"):
        masks = changed(name).count("#")
        assert CONDITIONS[name].took(TEXT, knowing()) == {"mask_rate": (masks, 14)}
