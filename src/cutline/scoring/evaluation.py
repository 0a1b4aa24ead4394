"""From per-sample statistics to results, with what a reader should know about them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from cutline.scoring import pitfalls
from cutline.scoring.entities import ENTITY_METRICS
from cutline.scoring.generations import REFUSED, Generation
from cutline.scoring.pairing import resampling_units
from cutline.scoring.refusals import is_refusal
from cutline.scoring.result import Comparison, Contrast, Scores
from cutline.scoring.statistic import Statistic
from cutline.scoring.text import TEXT_METRICS
from cutline.scoring.uncertainty import MIN_ARTICLES, Bootstrap, Difference, Estimate, holm
from cutline.support.version import __version__

METRICS = TEXT_METRICS + ENTITY_METRICS
SMALL_SET = 100
"""Below this many samples, a notice says that CIDEr depends on the set."""

_has_word = re.compile(r"\w").search
_WHY_UNDEFINED = {
    "entity_precision": "no generation names an entity",
    "entity_recall": "no reference names an entity",
    "person_precision": "no generation names a person",
    "person_recall": "no reference names a person",
    "entity_f1": "no caption names an entity",
    "person_f1": "no caption names a person",
    "rare_name_precision": "no generation has a name that the training captions lack",
    "rare_name_recall": "no reference has a name that the training captions lack",
}


@dataclass(frozen=True)
class System:
    file: str
    items: Sequence[Generation]
    statistics: Mapping[str, Statistic]
    """Without the entity metrics if nothing was tagged, and with any further ones asked for."""
    removed: Sequence[str] = ()
    """Notices of the special tokens that were taken out of `items`."""

    @property
    def metrics(self) -> list[str]:
        """The seven, computed or not, and then the further ones."""
        return list(dict.fromkeys([*METRICS, *self.statistics]))


class Evaluation:
    """One test set with one set of resamples, on which any number of systems are scored."""

    def __init__(
        self,
        items: Sequence[Generation],
        *,
        cleaning: str,
        has_removals: bool,
        tagger: str,
        matching: str,
        resamples: int,
        seed: int,
        further: Mapping[str, str] | None = None,
    ) -> None:
        """`further` is what the further metrics add to the signature."""
        self._cleaning, self._references = cleaning, [item.references for item in items]
        self._bootstrap = Bootstrap(resampling_units(items), resamples=resamples, seed=seed)
        settings = {
            "cutline": __version__,
            "cleaning": cleaning + "+no-special-tokens" * has_removals,
            "tagger": tagger,
            "matching": matching,
            **(further or {}),
            "samples": len(items),
            "articles": self._bootstrap.articles,
            "resamples": resamples,
            "seed": seed,
        }
        self.signature = "|".join(f"{name}:{value}" for name, value in settings.items())
        self._notices = (
            *pitfalls.about_references(self._references, cleaning, tagger != "none"),
            *self._about_the_set(items),
        )

    def score(self, system: System) -> Scores:
        metrics = dict.fromkeys(METRICS, Estimate(None)) | {
            name: self._bootstrap.estimate([run]) for name, run in system.statistics.items()
        }
        empty = sum(not _has_word(item.generation) for item in system.items)
        own = [f"{system.file}: {text}" for text in self._about_a_system(system, metrics, empty)]
        return Scores(
            file=system.file,
            samples=len(system.items),
            articles=self._bootstrap.articles,
            empty_generations=empty,
            signature=self.signature,
            metrics=metrics,
            notices=(*self._notices, *own),
        )

    def compare(self, baseline: System, others: Sequence[System]) -> Comparison:
        plain = [self._differences(system, baseline) for system in others]
        names = baseline.metrics
        adjusted = {name: holm([found[name].p for found in plain]) for name in names}
        contrasts = tuple(
            Contrast(
                scores=self.score(system),
                metrics={name: replace(found[name], p=adjusted[name][at]) for name in names},
                unadjusted_p={name: found[name].p for name in names},
            )
            for at, (system, found) in enumerate(zip(others, plain, strict=True))
        )
        return Comparison(
            signature=self.signature, baseline=self.score(baseline), comparisons=contrasts
        )

    def _differences(self, system: System, baseline: System) -> dict[str, Difference]:
        return dict.fromkeys(METRICS, Difference(None)) | {
            name: self._bootstrap.difference([run], [baseline.statistics[name]])
            for name, run in system.statistics.items()
        }

    def _about_the_set(self, items: Sequence[Generation]) -> Iterator[str]:
        samples = len(items)
        if samples == 1:
            yield "CIDEr is undefined for one sample, which has no document frequencies."
        elif samples < SMALL_SET:
            yield (
                f"CIDEr depends on the set that it is computed on, and {samples} samples are few. "
                "Compare it only between systems on these same samples."
            )
        if wordless := sum(not all(map(_has_word, item.references)) for item in items):
            yield f"A reference is only punctuation in {wordless:,} of {samples:,} samples."
        if not self._bootstrap.resamples:
            return
        if self._bootstrap.articles < MIN_ARTICLES:
            yield (
                f"Too few articles for an interval: it takes {MIN_ARTICLES}, and this set has "
                f"{self._bootstrap.articles}."
            )
        elif loose := sum(item.article_id is None for item in items):
            yield (
                f"No article id for {loose:,} of {samples:,} samples, so those photos are "
                "resampled one by one. If some share an article, the intervals are too narrow."
            )

    def _about_a_system(
        self, system: System, metrics: Mapping[str, Estimate], empty: int
    ) -> Iterator[str]:
        yield from system.removed
        generations = [item.generation for item in system.items]
        yield from pitfalls.about_generations(self._references, generations, self._cleaning)
        if empty:
            yield f"empty generations, each scored 0: {empty:,} of {len(system.items):,}."
        if refused := sum(
            one.problem == REFUSED or is_refusal(one.generation) for one in system.items
        ):
            yield f"refusals, each scored as written: {refused:,} of {len(system.items):,}."
        expects_interval = self._bootstrap.resamples and self._bootstrap.articles >= MIN_ARTICLES
        for name in _WHY_UNDEFINED:
            if name not in system.statistics:
                continue
            if metrics[name].value is None:
                yield f"{name} is undefined, as {_WHY_UNDEFINED[name]}."
            elif expects_interval and metrics[name].low is None:
                yield f"{name} has no interval, as too few articles have such mentions."
