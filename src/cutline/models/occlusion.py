"""How much each word of a caption owes to the photo, and to which part of it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from PIL import ImageStat

from cutline.conditions.builtin import words
from cutline.conditions.registry import CONDITIONS, Given, ProbeSettings
from cutline.conditions.sample import ConditionedSample, Photo
from cutline.core.progress import progress
from cutline.formats.generations import TokenLogProb, log_prob_of
from cutline.formats.records import Box
from cutline.metrics.mentions import mentions
from cutline.models.model import Model

STEPS = 5
WINDOW = 1 / 3
"""The cover's side, as a share of the frame's. It takes STEPS overlapping places each way."""
CENTRES = np.linspace(WINDOW / 2, 1 - WINDOW / 2, STEPS).tolist()
SMALLEST_EFFECT = 0.1
"""In nats: about a tenth more or less likely. Anything smaller points to no part of the photo."""
LARGEST_FACTOR = 1_000_000


@dataclass(frozen=True)
class Effect:
    """What the photo does to one word or entity of a caption."""

    text: str
    start: int
    end: int
    change: float
    """Its log-probability with the photo minus that with a blank one, in nats."""
    heat: tuple[tuple[float, ...], ...] | None = None
    """For an entity: the nats that it loses under each cover, in rows from the top."""
    peak: tuple[float, float] | None = None
    """The centre of the costliest cover, as fractions across and down. None if the photo or
    that cover does next to nothing."""


def factor(change: float) -> str:
    """A change of log-probability as what the probability is multiplied or divided by."""
    sign = "÷" if change < -0.05 else "×"
    if abs(change) > math.log(LARGEST_FACTOR):
        return f"{sign}{LARGEST_FACTOR:,}+"
    times = float(f"{math.exp(abs(change)):.2g}")
    return f"{sign}{times:.1f}" if times < 10 else f"{sign}{times:,.0f}"


def explain(
    model: Model, sample: ConditionedSample, photo: Photo, batch_size: int
) -> tuple[tuple[Effect, ...], tuple[Effect, ...]]:
    """The effects on the words of `sample.caption`, and on its names and numbers."""
    caption, entities = sample.caption, mentions(sample.caption)
    # The photo's own mean colour adds less of a new object than white would.
    colour = "#{:02x}{:02x}{:02x}".format(*map(round, ImageStat.Stat(photo.load()).mean))
    half = WINDOW / 2
    windows = [Box(x - half, y - half, x + half, y + half) for y in CENTRES for x in CENTRES]
    photos = [photo, CONDITIONS["blank"].changed(photo, Given())]
    covers = [Given(probes=ProbeSettings(colour=colour), people=[box]) for box in windows]
    photos += [CONDITIONS["cover"].changed(photo, given) for given in covers if entities]
    scored: list[list[TokenLogProb]] = []
    with progress("Explaining", len(photos)) as advance:
        for start in range(0, len(photos), batch_size):
            batch = photos[start : start + batch_size]
            scored += model.score([replace(sample, _photo=shown) for shown in batch])
            advance(len(batch))

    def effect(start: int, end: int, with_heat: bool) -> Effect:
        whole, without, *partly = (log_prob_of(tokens, [(start, end)]) for tokens in scored)
        found = Effect(caption[start:end], start, end, whole - without)
        if not with_heat:
            return found
        heat = whole - np.reshape(partly, (STEPS, STEPS))  # (rows, columns)
        row, column = divmod(int(heat.argmax()), STEPS)
        matters = min(abs(found.change), heat.max()) >= SMALLEST_EFFECT
        peak = (CENTRES[column], CENTRES[row]) if matters else None
        return replace(found, heat=tuple(map(tuple, heat.tolist())), peak=peak)

    return (
        tuple(effect(*span, False) for span in words(caption)),
        tuple(effect(entity.start, entity.end, True) for entity in entities),
    )
