"""Every cell's per-sample statistics, and the estimates and paired tests made from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean, stdev

import numpy as np
from numpy.typing import NDArray

from cutline.analysis import roles
from cutline.analysis.exhibits import Quantity
from cutline.analysis.measures import BUCKETS, Measure
from cutline.analysis.reading import captioned, lined_up
from cutline.analysis.subsets import ABOUT_PEOPLE, RECALLED_LABELS, Mask, Subsets
from cutline.annotate.tagger import Tagger
from cutline.runs.cells import FLOOR, REPEAT, Cell, Design, Evidence, Generations
from cutline.scoring import pitfalls
from cutline.scoring.cleaning import cleaning_for, without_special_tokens
from cutline.scoring.entities import PERSON, matches
from cutline.scoring.generations import ERROR, Generation, log_prob_of
from cutline.scoring.statistic import Floats, Statistic, ratio
from cutline.scoring.text import text_statistics
from cutline.scoring.uncertainty import Bootstrap
from cutline.support.progress import progress

PRECISIONS = ("entity_precision", "person_precision")
PARTS = ("all", "entity_words", "other_words")


@dataclass(frozen=True)
class FileScores:
    """One generations file as numbers."""

    text: dict[str, Statistic]
    recalled: Mask
    """(mentions,) of the references."""
    written: NDArray[np.int32]
    """(samples, PRECISIONS, 2): the caption's right mentions, and all of them."""
    problems: list[str | None]
    """Each sample's. One with no line counts as an error."""
    log_probs: Floats
    """(samples, PARTS) in nats, and NaN for a sample that was not scored or whose reply failed."""


class CellScores:
    """Keeps numbers and no captions. All comparisons share one set of resamples."""

    def __init__(
        self,
        evidence: Sequence[Evidence],
        generations: Generations,
        tagger: Tagger,
        oracles: Collection[str],
        design: Design,
    ) -> None:
        run = [cell for cell, files in generations.items() if files]
        self.cells = roles.in_reading_order([cell for cell in run if cell.condition != REPEAT])
        self.design = design
        self.oracles = oracles
        self.primary = roles.primary_cell(self.cells, oracles)
        self.bootstrap = Bootstrap([item.sample.article_id for item in evidence])
        self.subsets = Subsets(evidence)
        self.quantity = cache(self._quantity)  # tables share many of their values
        self._evidence, self._generations, self._tagger = evidence, generations, tagger
        self._references = [[without_special_tokens(item.sample.caption)] for item in evidence]
        self._cleaning = cleaning_for(text for [text] in self._references)
        self._pitfalls: dict[str, list[str]] = {}
        swap = next((cell for cell in self.cells if roles.is_partial(cell)), None)
        self.with_sibling = captioned(min(generations[swap].values()), evidence) if swap else None
        self.files: dict[Cell, dict[int, FileScores]] = {cell: {} for cell in (*self.cells, *run)}
        with progress("Scoring", sum(map(len, generations.values()))) as advance:
            for cell, runs in self.files.items():
                # In seed order, because differences pair two cells' runs by position.
                for seed, path in sorted(generations[cell].items()):
                    runs[seed] = self._score(lines := self._read(cell, path))
                    if cell.model != FLOOR and not self._pitfalls.get(cell.model):
                        self._pitfalls[cell.model] = self._pitfalls_of(lines)
                    advance()
        self._counted = {
            cell: np.all(
                [[p not in design.unscored for p in f.problems] for f in files.values()], 0
            )
            for cell, files in self.files.items()
        }
        """A sample counts for a cell only if its reply under every seed does."""

    def notes(self) -> list[str]:
        """How the captions' form moves the scores. One file speaks for its model."""
        if not self.design.has_captions:
            return []
        written = (item.sample.caption for item in self._evidence)
        return [
            *pitfalls.about_references(self._references, self._cleaning, is_tagged=True),
            *(f"The corpus: {n}" for n in pitfalls.about_special_tokens(written, "references")),
            *(f"{model}: {note}" for model, notes in self._pitfalls.items() for note in notes),
        ]

    def has(self, cell: Cell | None, measure: Measure) -> bool:
        """Whether the cell was run, and the study knows what the measure needs."""
        if cell is None or cell not in self.files:
            return False
        if measure.subset == "with_sibling":
            return self.with_sibling is not None
        if measure.subset in BUCKETS and Cell(cell.model) not in self.files:
            return False
        if measure.metric == "name_share" and cell != Cell(cell.model):
            return False
        if measure.subset in ABOUT_PEOPLE and not self.subsets.knows_people:
            return False
        return not roles.is_partial(cell)

    def per_sample(self, cell: Cell, measure: Measure) -> Floats:
        """(samples,) under the cell's lowest seed, NaN where undefined."""
        return self._statistics(cell, measure)[0].per_sample()

    def captions(self, cell: Cell) -> list[str]:
        """Those of the cell's lowest seed, read afresh."""
        return _captions(self._read(cell, self._generations[cell][min(self.files[cell])]))

    def _quantity(self, cell: Cell, measure: Measure, baseline: Cell | None = None) -> Quantity:
        """A score or, given a baseline, the paired difference from it."""
        runs = self._statistics(cell, measure, baseline)
        # Seeds differ in how many entities they write, and in the buckets of Table 8.
        n = round(fmean(run.count() for run in runs))
        if baseline is None:
            score = self.bootstrap.estimate(runs)
            spread = None if score.value is None else _seed_sd(runs, [])
            return Quantity(score.value, score.low, score.high, n, seed_sd=spread)
        others = self._statistics(baseline, measure, cell)
        test = self.bootstrap.difference(runs, others)
        spread = None if test.difference is None else _seed_sd(runs, others)
        return Quantity(test.difference, test.low, test.high, n, test.p, test.detectable, spread)

    def _statistics(
        self, cell: Cell, measure: Measure, paired_with: Cell | None = None
    ) -> list[Statistic]:
        runs = [self._statistic(cell, seed, measure) for seed in self.files[cell]]
        counted = self._counted[cell] & self._counted[paired_with or cell]
        return runs if counted.all() else [run.where(counted) for run in runs]

    def _statistic(self, cell: Cell, seed: int, measure: Measure) -> Statistic:
        run, samples = self.files[cell][seed], self.subsets.samples(measure.subset)
        chosen = samples
        if measure.subset == "with_sibling":
            chosen = np.array(self.with_sibling)
        elif measure.subset in BUCKETS:
            text_only = self.files[Cell(cell.model)]
            names = text_only.get(seed, text_only[min(text_only)]).written[:, 1, 1]
            chosen = samples & (np.minimum(names, 2) == BUCKETS.index(measure.subset))
        if measure.metric in PRECISIONS:
            return ratio(*run.written[:, PRECISIONS.index(measure.metric)].T).where(chosen)
        if measure.metric not in RECALLED_LABELS:
            return run.text[measure.metric].where(chosen)
        mentions = self.subsets.mentions(measure)
        wanted = self.subsets.count(mentions)
        if measure.metric == "name_share":
            return ratio(wanted * chosen, wanted * samples)
        return ratio(self.subsets.count(mentions & run.recalled) * chosen, wanted * chosen)

    def _read(self, cell: Cell, path: Path) -> list[Generation | None]:
        required = self.with_sibling if roles.is_partial(cell) else [True] * len(self._evidence)
        return lined_up(path, self._evidence, None if ERROR in self.design.unscored else required)

    def _pitfalls_of(self, lines: Sequence[Generation | None]) -> list[str]:
        written = (line.generation for line in lines if line)
        return [
            *pitfalls.about_special_tokens(written, "generations in one file"),
            *pitfalls.about_generations(self._references, _captions(lines), self._cleaning),
        ]

    def _score(self, lines: Sequence[Generation | None]) -> FileScores:
        recalled, written, captions = [], [], _captions(lines)
        for item, tagged in zip(self._evidence, self._tagger.tag(captions), strict=True):
            recalled += matches(item.caption_entities, tagged.entities)
            right = matches(tagged.entities, item.caption_entities)
            names = [
                r for r, one in zip(right, tagged.entities, strict=True) if one.label == PERSON
            ]
            written.append(((sum(right), len(right)), (sum(names), len(names))))
        # All references, even for a swap of some, so that CIDEr weighs words alike in every cell.
        text = text_statistics(self._references, captions, self._cleaning)
        return FileScores(
            text,
            np.array(recalled, bool),
            np.array(written, np.int32),
            [line.problem if line else ERROR for line in lines],
            np.array(list(map(self._log_probs, lines, self._evidence))),
        )

    def _log_probs(self, line: Generation | None, item: Evidence) -> tuple[float, ...]:
        if not (line and line.log_probs) or line.problem in self.design.unscored:
            return (np.nan,) * len(PARTS)
        whole = sum(value for _, _, value in line.log_probs)
        named = log_prob_of(line.log_probs, [(one.start, one.end) for one in item.caption_entities])
        return whole, named, whole - named


def _captions(lines: Sequence[Generation | None]) -> list[str]:
    return [without_special_tokens(line.generation) if line else "" for line in lines]


def _seed_sd(runs: Sequence[Statistic], baseline: Sequence[Statistic]) -> float | None:
    """Of a score, or of its difference from a baseline with as many seeds or with one."""
    if len(runs) < 2 or len(baseline) not in (0, 1, len(runs)):
        return None
    ours, theirs = (np.array([run.value() for run in group]) for group in (runs, baseline))
    return stdev((ours - theirs if baseline else ours).tolist())
