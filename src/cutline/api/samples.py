"""Conditioned samples, for a training or evaluation loop of one's own."""

from collections.abc import Iterator
from itertools import chain

from cutline.api.inputs import AnyPath, open_subset
from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.registry import condition_named
from cutline.conditions.source import Reader
from cutline.conditions.view import Step, View, Wants
from cutline.encoders.subwords import Subwords
from cutline.study.preflight import annotators_for
from cutline.study.preset import load_preset

SAMPLES_AT_ONCE = 64


def conditioned_samples(
    corpus: AnyPath,
    *,
    split: str = "test",
    condition: str = "original",
    preset: AnyPath = "cpu",
    mask: str = "<mask>",
    images: AnyPath | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Iterator[ConditionedSample]:
    """One split, in stored order, exactly as a study with this preset and seed would show it."""
    settings, changes = load_preset(str(preset)), condition_named(condition)
    subset = open_subset(corpus, images, limit, [split])
    annotators = annotators_for(settings, subset.corpus)
    reader = Reader(subset, settings.context, Subwords(settings.text_encoder).count, annotators)
    step = Step(changes, reader, settings.probes, seed)
    view = View(split, Wants(mask, crop=settings.crop), step)
    return chain.from_iterable(view.batches(SAMPLES_AT_ONCE))
