from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from cutline.conditions.sample import ConditionedSample
from cutline.models.occlusion import explain


def test_a_name_leans_on_the_patch_that_its_model_reads():
    def score(samples):
        reds = [(np.asarray(s.image) == (255, 0, 0)).all(axis=2).sum() for s in samples]
        return [[(0, 2, red / 100 - 9), (2, 4, -1), (4, 8, -2), (8, 8, -red)] for red in reds]

    photo = Image.new("RGB", (90, 60), "navy")
    photo.paste("red", (60, 0, 90, 20))
    sample = ConditionedSample.of("", photo, "Anna ran")
    words, [name] = explain(SimpleNamespace(score=score), sample, sample._photo, batch_size=4)
    assert [(word.text, word.change) for word in words] == [("Anna", 6), ("ran", 0)]
    assert name.peak == pytest.approx((5 / 6, 1 / 6))
    assert (name.heat[0][4], name.heat[4][0]) == (6, 0)
