"""Every cell's per-sample statistics, and the estimates and paired tests made from them."""

from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from cutline.annotate.tagger import Tagger
from cutline.scoring.entities import PERSON, entity_statistics, recall
from cutline.scoring.statistic import Floats, Statistic
from cutline.scoring.text import text_statistics
from cutline.scoring.uncertainty import Bootstrap
from cutline.study.analysis.exhibits import Quantity
from cutline.study.analysis.measures import Measure
from cutline.study.analysis.reading import read_captions
from cutline.study.analysis.subsets import MENTION_SUBSETS
from cutline.study.cells import Cell, Evidence, Generations
from cutline.support.progress import progress


class Scores:
    """Keeps numbers and no captions. All comparisons share one set of resamples."""

    def __init__(self, evidence: Sequence[Evidence], generations: Generations, tagger: Tagger):
        self.cells = tuple(cell for cell, files in generations.items() if files)
        self.bootstrap = Bootstrap([item.sample.article_id for item in evidence])
        self._evidence = evidence
        self._tagger = tagger
        self._mentions = {}
        for subset, select in MENTION_SUBSETS.items():
            entities = [select(item) for item in evidence]
            people = [[one for one in group if one.label == PERSON] for group in entities]
            self._mentions[Measure("entity_recall", subset)] = entities
            self._mentions[Measure("person_recall", subset)] = people
        self._runs: dict[Cell, list[dict[Measure, Statistic]]] = {cell: [] for cell in self.cells}
        with progress("Scoring", sum(map(len, generations.values()))) as advance:
            for cell, runs in self._runs.items():
                # In seed order, because differences pair two cells' runs by position.
                for _, path in sorted(generations[cell].items()):
                    runs.append(self._score(path))
                    advance()

    def estimate(self, cell: Cell, measure: Measure) -> Quantity:
        runs = self._statistics(cell, measure)
        estimate = self.bootstrap.estimate(runs)
        return Quantity(estimate.value, estimate.low, estimate.high, _count(runs))

    def difference(self, cell: Cell, baseline: Cell, measure: Measure) -> Quantity:
        runs = self._statistics(cell, measure)
        test = self.bootstrap.difference(runs, self._statistics(baseline, measure))
        return Quantity(test.difference, test.low, test.high, _count(runs), test.p, test.detectable)

    def first_run(self, cell: Cell, measure: Measure) -> Floats:
        """(samples,) under the cell's lowest seed, NaN where undefined."""
        return self._runs[cell][0][measure].per_sample()

    def _statistics(self, cell: Cell, measure: Measure) -> list[Statistic]:
        return [run[measure] for run in self._runs[cell]]

    def _score(self, path: Path) -> dict[Measure, Statistic]:
        captions = read_captions(path, self._evidence)
        named = [tagged.entities for tagged in self._tagger.tag(captions)]
        whole = {
            **text_statistics([[item.sample.caption] for item in self._evidence], captions),
            **entity_statistics([item.caption_entities for item in self._evidence], named),
        }
        return {
            **{Measure(metric): statistic for metric, statistic in whole.items()},
            **{measure: recall(wanted, named) for measure, wanted in self._mentions.items()},
        }


def _count(runs: Sequence[Statistic]) -> int:
    """The mean over seeds, which differ only in how many entities they generate."""
    return round(fmean(run.count() for run in runs))
