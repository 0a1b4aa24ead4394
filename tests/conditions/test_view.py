"""Each condition changes what it should in a real split, and nothing else."""

import pytest
import torch

import cutline
from cutline.conditions.registry import CONDITIONS
from cutline.data.newsroom.stories import ENTITY_LABELS
from cutline.models.checkpoint import build_model, load_trained
from cutline.models.description import read_description


def shown(tiny, condition, **options):
    preset = tiny.preset_file(**options)
    samples = cutline.conditioned_samples(tiny.corpus.path, condition=condition, preset=preset)
    return {sample.id: sample for sample in samples}


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_changes_only_its_own_input(tiny, name):
    condition, original, changed = CONDITIONS[name], shown(tiny, "original"), shown(tiny, name)
    assert changed
    assert (changed.keys() == original.keys()) == (name != "same_article_swap")
    for id, sample in changed.items():
        has_people = bool(tiny.corpus.sample(id).boxes)
        is_spared = name in ("cover", "random_cover") and not has_people
        changes_photo = condition.needs_vision and name != "rd_resnet" and not is_spared
        assert sample.caption == original[id].caption
        assert (sample.text != original[id].text) == (name in ("em", "nem", "eo"))
        assert (sample.image.tobytes() != original[id].image.tobytes()) == changes_photo
        assert (sample._photo.key != original[id]._photo.key) == changes_photo


def test_em_leaves_no_entity_for_either_input_of_a_guided_model(tiny):
    trainer, fit = tiny.trainer(), tiny.fit("Tell(EG+SA)", condition="em")
    model = build_model(fit.blueprint, None, trainer.pool, seed=0)
    for sample in trainer.view(model, fit, "test").batch(range(24)):
        assert set(sample._entities) == {model.mask}
        assert not set(sample.text.replace(",", " ").replace(".", " ").split()) & set(ENTITY_LABELS)


def test_a_same_article_swap_shows_the_storys_other_photo(tiny):
    entries = list(tiny.corpus.index("test"))
    articles = [entry.article_id for entry in entries]
    swapped = shown(tiny, "same_article_swap")
    assert set(swapped) == {e.id for e in entries if articles.count(e.article_id) > 1}
    for id, sample in swapped.items():
        [other] = [e for e in entries if e.article_id == sample.article_id and e.id != id]
        assert sample.image.tobytes() == tiny.corpus.image(other.id).tobytes()


def test_blank_and_cover_share_one_colour_setting(tiny):
    for name in ("blank", "cover"):
        samples = shown(tiny, name, probes={"colour": "#123456"}).values()
        assert (18, 52, 86) in {c for s in samples for _, c in s.image.getcolors(2**16)}


def test_a_random_encoder_is_calibrated_frozen_and_saved_with_its_model(tiny, tmp_path):
    trainer, fit = tiny.trainer(), tiny.fit(vision="rd_resnet", condition="rd_resnet")
    fresh = trainer.trainee(fit, tmp_path)
    before = {k: v.clone() for k, v in fresh.model.contexts.random_backbone.state_dict().items()}
    trainer.train([(fit, tmp_path)], "Training")
    loaded = load_trained(tmp_path, read_description(tmp_path), tiny.trainer().pool)
    saved = loaded.contexts.random_backbone.state_dict()
    pretrained = trainer.pool.image(fit.blueprint.image_encoder).backbone.state_dict()
    assert all(torch.equal(before[key], saved[key]) for key in before)
    for part in ("convolution.weight", "running_mean"):
        assert not any(torch.equal(pretrained[key], saved[key]) for key in saved if part in key)
    samples = trainer.view(loaded, fit, "test").batch(range(8))
    assert 0.1 < loaded.contexts.encoders["image"]([s._photo for s in samples]).values.std() < 10
    assert len(loaded.generate(samples)) == 8
