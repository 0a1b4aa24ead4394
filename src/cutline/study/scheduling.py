"""Which cells a job takes, and which of their fits train together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cutline.runs.cells import FLOOR
from cutline.study.grid import Trial
from cutline.study.preset import slug
from cutline.support.errors import InputError
from cutline.training.fit import Fit

ENCODER_COST = 3
"""In fits' decoders: a shard pays for the text encoder once for each set of fits that share it."""


def sharing_sets(fits: Iterable[Fit]) -> list[list[Fit]]:
    """Fits that read the same text in the same order. Sets with one text are adjacent."""
    sharing: dict[object, dict[int, dict[str, Fit]]] = defaultdict(lambda: defaultdict(dict))
    for fit in fits:
        sharing[fit.text][fit.seed][fit.name] = fit
    # Those that see the same photos are adjacent too, and so share their encoding.
    return [
        sorted(alike.values(), key=lambda fit: (fit.vision, fit.condition))
        for by_seed in sharing.values()
        for alike in by_seed.values()
    ]


@dataclass(frozen=True)
class Share:
    """A job's part of a study."""

    only: tuple[str, ...] = ()
    shard: tuple[int, int] | None = None

    @classmethod
    def of(cls, only: Sequence[str], shard: tuple[int, int] | None) -> "Share":
        if shard and not 1 <= shard[0] <= shard[1]:
            raise InputError(f"--shard is {shard[0]}/{shard[1]}. Give I/N, with I from 1 to N.")
        return cls((only,) if isinstance(only, str) else tuple(only), shard)

    @property
    def is_whole(self) -> bool:
        return not (self.only or self.shard)

    def among(self, trials: Sequence[Trial]) -> list[Trial]:
        if self.only:
            named = {trial.name for pattern in self.only for trial in _matching(trials, pattern)}
            trials = [trial for trial in trials if trial.name in named]
        if self.shard:
            number, count = self.shard
            mine = _deal(sharing_sets(trial.fit for trial in trials), count)[number - 1]
            trials = [trial for trial in trials if trial.fit.name in mine]
        return list(trials)


def _matching(trials: Sequence[Trial], pattern: str) -> list[Trial]:
    if slug(pattern) == slug(FLOOR):
        return []
    terms = set(map(slug, re.split(r"[.,]", pattern)))
    found = [trial for trial in trials if terms <= set(trial.name.lower().split("."))]
    if not found:
        words = dict.fromkeys(part for trial in trials for part in trial.name.split("."))
        raise InputError(
            f"--only {pattern!r} names no cell of this study. Give one of these, or several "
            f"joined by dots: {', '.join([*words, slug(FLOOR)])}."
        )
    return found


def _deal(sets: list[list[Fit]], count: int) -> dict[int, list[str]]:
    """Each shard's fits. It depends on the grid alone, so that every job deals the same hands."""
    sets = sorted(sets, key=len, reverse=True)
    # A set is split only if it would keep one shard busy long after the others.
    while sets and len(largest := sets[0]) > 1:
        if ENCODER_COST + len(largest) <= 1.25 * sum(ENCODER_COST + len(s) for s in sets) / count:
            break
        half = len(largest) // 2
        sets = sorted([*sets[1:], largest[:half], largest[half:]], key=len, reverse=True)
    hands: dict[int, list[str]] = defaultdict(list)
    loads = [0] * min(count, len(sets))
    for fits in sets:
        lightest = loads.index(min(loads))
        hands[lightest] += [fit.name for fit in fits]
        loads[lightest] += ENCODER_COST + len(fits)
    return hands
