from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cutline
from cutline.conditions.builtin import wrong_photos


def entries(pairs):
    return [SimpleNamespace(id=n, article_id=a, image_hash=h) for n, (a, h) in enumerate(pairs)]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 9)), max_size=20), st.integers(0, 9))
def test_a_wrong_photo_is_from_another_article_and_no_duplicate(pairs, seed):
    pairs = [*pairs, ("other", "unique"), ("another", "unique too")]
    for (article, _), donor in zip(pairs, wrong_photos(entries(pairs), seed), strict=True):
        assert pairs[donor][0] != article
        assert (article, pairs[donor][1]) not in pairs


def test_swaps_are_a_seeded_permutation():
    split = entries([(n // 3, n) for n in range(60)])
    assert sorted(wrong_photos(split, 0)) == list(range(60))
    assert wrong_photos(split, 0) == wrong_photos(split, 0) != wrong_photos(split, 1)


def test_one_article_cannot_be_swapped():
    with pytest.raises(cutline.InputError, match="another article"):
        wrong_photos(entries([(0, 1), (0, 2)]), 0)


def test_conditioned_samples_change_the_photo_and_nothing_else(tiny):
    right, wrong = (
        list(
            cutline.conditioned_samples(tiny.corpus.path, condition=name, preset=tiny.preset_file())
        )
        for name in ("original", "incongruent")
    )
    assert len(right) == 24
    for a, b in zip(right, wrong, strict=True):
        assert (a.id, a.text, a.caption) == (b.id, b.text, b.caption)
        assert a.image.tobytes() == tiny.corpus.image(a.id).tobytes() != b.image.tobytes()


def test_a_larger_limit_only_adds_photos(tiny):
    few, more = (
        {s.id for s in cutline.conditioned_samples(tiny.source, preset=tiny.preset_file(), limit=n)}
        for n in (5, 9)
    )
    assert (len(few), len(more)) == (5, 9)
    assert few < more
