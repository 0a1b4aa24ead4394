"""95% intervals and paired tests, from a seeded bootstrap over articles.

Photos of one article are not independent, so whole articles are drawn. With several training
seeds, each resample also draws the luck of training, from a normal distribution with the
standard error of the seeds' mean: drawing among two or three seeds themselves could never
leave their range. Intervals are percentiles, stretched by Student's t for few articles or seeds.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from cutline.scoring.statistic import Floats, Statistic

MIN_ARTICLES = 10
"""With fewer articles behind a value, it gets no interval."""
MIN_RESAMPLES = 40
"""One resample in this many lies beyond each end of a 95% interval, so fewer give none."""

_Z_95 = NormalDist().inv_cdf(0.975)
_Z_POWER = NormalDist().inv_cdf(0.8)
_ARTICLES_PER_BLOCK = 256


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Difference:
    difference: float | None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    """Two-sided, and below 0.05 exactly when the interval leaves out zero."""
    detectable: float | None = None
    """The smallest true difference that this test would show with 80% power at the 5% level."""


class Bootstrap:
    """One set of resamples of a test set, shared by every metric and system scored on it.

    `article_ids` has one entry for each sample. Where a method takes several statistics, there
    is one for each training seed, and the value is their mean.
    """

    def __init__(self, article_ids: Sequence[str], *, resamples: int = 1000, seed: int = 0):
        # Sorted, so that the order of the samples changes nothing.
        numbers = {article: number for number, article in enumerate(sorted(set(article_ids)))}
        self._article = np.array([numbers[article] for article in article_ids], np.int64)
        self.articles = len(numbers)
        self.resamples = resamples
        self.seed = seed

    def estimate(self, runs: Sequence[Statistic]) -> Estimate:
        values = self._values(runs)
        if values is None:
            return Estimate(None)
        value = float(values.mean())
        draws = self._draws([(1, runs)], value, _variance_of_mean(values))
        if draws is None:
            return Estimate(value)
        lowest, highest = min(run.limits[0] for run in runs), max(run.limits[1] for run in runs)
        low, high = _interval(draws.clip(lowest, highest))
        return Estimate(value, low, high)

    def difference(self, system: Sequence[Statistic], baseline: Sequence[Statistic]) -> Difference:
        """System minus baseline, paired by article, and by seed if both have equally many."""
        ours, theirs = self._values(system), self._values(baseline)
        if ours is None or theirs is None:
            return Difference(None)
        difference = float(_mean(ours) - _mean(theirs))
        if len(ours) == len(theirs):
            luck = _variance_of_mean(ours - theirs)
        else:
            luck = _variance_of_mean(ours) + _variance_of_mean(theirs)
        draws = self._draws([(1, system), (-1, baseline)], difference, luck)
        if draws is None:
            return Difference(difference)
        low, high = _interval(draws)
        tail = min(int((draws <= 0).sum()), int((draws >= 0).sum()))
        p = min(1.0, 2 * (tail + 1) / (len(draws) + 1))
        # Systems that never differ say nothing about the noise between two that do.
        detectable = (_Z_95 + _Z_POWER) * float(draws.std()) if high > low else None
        return Difference(difference, low, high, p, detectable)

    def _values(self, runs: Sequence[Statistic]) -> Floats | None:
        """(seeds,), or None if any is undefined."""
        if not runs or any(len(run) != len(self._article) for run in runs):
            raise ValueError(f"expected one or more statistics of {len(self._article)} samples")
        values = [run.value() for run in runs]
        return None if None in values else np.array(values)

    def _draws(
        self,
        terms: list[tuple[int, Sequence[Statistic]]],
        centre: float,
        luck: list[tuple[float, int]],
    ) -> Floats | None:
        """(resamples,) of a signed sum of means over seeds, or None with too little to go on."""
        articles = min(
            int(np.count_nonzero(np.bincount(self._article, run.columns[:, -1])))
            for _, runs in terms
            for run in runs
        )
        if articles < MIN_ARTICLES or self.resamples < MIN_RESAMPLES:
            return None
        draws = np.zeros(self.resamples)
        for sign, runs in terms:
            draws += sign * _mean(np.array([self._resample(run) for run in runs]))
        defined = ~np.isnan(draws)  # a resample can miss every article that has a mention
        draws = draws[defined]
        if len(draws) < MIN_RESAMPLES:
            return None
        deviations = (draws - centre) * math.sqrt(articles / (articles - 1))
        stretch = _student_stretch([(float(deviations.var()), articles - 1), *luck])
        deviations += math.sqrt(sum(variance for variance, _ in luck)) * self._normal[defined]
        return centre + stretch * deviations

    def _resample(self, run: Statistic) -> Floats:
        """(resamples,) the metric of each."""
        by_article = np.stack(
            [np.bincount(self._article, column, self.articles) for column in run.columns.T], axis=1
        )
        sums = np.zeros((self.resamples, by_article.shape[1]))
        for start in range(0, self.articles, _ARTICLES_PER_BLOCK):
            block = slice(start, start + _ARTICLES_PER_BLOCK)
            sums += self._times_drawn[:, block].astype(np.float64) @ by_article[block]
        return run.metric(sums)

    @cached_property
    def _times_drawn(self) -> NDArray[np.uint8]:
        """(resamples, articles). Bytes, widened a block at a time, keep large test sets small."""
        random = np.random.default_rng([self.seed, 0])
        times = np.empty((self.resamples, self.articles), np.uint8)
        for row in times:
            drawn = random.integers(self.articles, size=self.articles)
            row[:] = np.bincount(drawn, minlength=self.articles)
        return times

    @cached_property
    def _normal(self) -> Floats:
        return np.random.default_rng([self.seed, 1]).standard_normal(self.resamples)


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's adjusted p-values, in the order given. A None stays, and is not counted as a test."""
    tests = sorted((p, index) for index, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, index) in enumerate(tests):
        largest = max(largest, min(1.0, (len(tests) - rank) * p))
        adjusted[index] = largest
    return adjusted


def _mean(values: Floats) -> Floats:
    """Over seeds, and exact if they agree: a rounding error would pass for a certain effect."""
    return values[0] + (values - values[0]).mean(axis=0)


def _variance_of_mean(values: Floats) -> list[tuple[float, int]]:
    """The variance with its degrees of freedom; nothing for a single value."""
    seeds = len(values)
    return [(float(values.var(ddof=1)) / seeds, seeds - 1)] if seeds > 1 else []


def _student_stretch(variances: list[tuple[float, int]]) -> float:
    """Student's 95% point over the normal one, at Satterthwaite's degrees of freedom."""
    total = sum(variance for variance, _ in variances)
    if total == 0:
        return 1.0
    inverse_freedom = sum((variance / total) ** 2 / freedom for variance, freedom in variances)
    return _student_95(1 / inverse_freedom) / _Z_95


def _student_95(freedom: float) -> float:
    if freedom > 100:  # Fisher's expansion is then within 0.02%, and spares `score` the import
        return _Z_95 + (_Z_95**3 + _Z_95) / (4 * freedom)
    from mpmath import fp  # scipy.special takes seven times as long to import

    freedom = round(freedom, 6)  # `fp` loses its digits within a hair of a whole number
    covered = partial(fp.betainc, 0.5, freedom / 2, 0, regularized=True)
    return fp.findroot(lambda t: covered(t**2 / (t**2 + freedom)) - 0.95, _Z_95, tol=1e-12)


def _interval(draws: Floats) -> tuple[float, float]:
    # Order statistics, not interpolated quantiles, so that the p-value agrees exactly.
    ordered, outside = np.sort(draws), len(draws) // MIN_RESAMPLES
    return float(ordered[outside - 1]), float(ordered[-outside])
