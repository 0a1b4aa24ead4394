"""A study's analysis, with what test-time probes add: likelihoods, failures and a noise floor."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cutline.analysis import questions, roles
from cutline.analysis.analyse import analyse
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Line, Quantity, Table
from cutline.analysis.findings import Observation, answer
from cutline.analysis.labels import cell_label
from cutline.analysis.likelihood import PARTS, difference, read_log_probs
from cutline.analysis.measures import CIDER, Measure
from cutline.analysis.result import Finding, StudyResult
from cutline.analysis.tables import rows_of
from cutline.analysis.wording import counted, interval, points
from cutline.annotate.tagger import Tagger
from cutline.conditions.registry import CONDITIONS
from cutline.corpus.store import Corpus
from cutline.models.replies import CUT_OFF, EMPTY
from cutline.runs.cells import FLOOR, Cell, Evidence, Provenance
from cutline.scoring.generations import read_generations
from cutline.scoring.statistic import Floats
from cutline.scoring.uncertainty import Bootstrap, holm

FAILURES = ("errors", "empty_replies", "cut_off_replies")
LogProbs = Mapping[Cell, Sequence[Floats]]


@dataclass(frozen=True)
class Asked:
    """One generations file of a probe."""

    cell: Cell
    seed: int
    samples: int
    is_repeat: bool = False

    @property
    def condition(self) -> str:
        return "repeat" if self.is_repeat else self.cell.condition

    @property
    def stem(self) -> str:
        return f"{self.cell.vision}.{self.condition}.seed{self.seed}"


def analyse_probes(
    corpus: Corpus,
    evidence: Sequence[Evidence],
    files: Mapping[Asked, Path],
    floor: Path,
    tagger: Tagger,
    provenance: Provenance,
) -> StudyResult:
    generations: dict[Cell, dict[int, Path]] = defaultdict(dict)
    for asked, path in files.items():
        if asked.is_repeat:
            original, repeat = asked.cell, path
        else:
            generations[asked.cell][asked.seed] = path
    log_probs = {
        cell: [read_log_probs(path, evidence) for path in paths.values()]
        for cell, paths in generations.items()
    }
    generations[Cell(FLOOR)] = {0: floor}
    failures = _failures(files)
    if failed := sum(q.value or 0 for line in failures.lines for q in line.quantities if q):
        note = (
            f"{failed:,.0f} of {sum(asked.samples for asked in files):,} replies were errors, "
            "empty or cut off. Each comparison uses only the photos that are complete on both "
            "sides, so its two scores need not differ by exactly its effect."
        )
        provenance = replace(provenance, notes=(*provenance.notes, note))
    result = analyse(corpus, evidence, generations, tagger, provenance, is_probe=True)

    bootstrap = Bootstrap([item.sample.article_id for item in evidence])
    likelihoods = [table for table in _likelihoods(log_probs, bootstrap) if table.lines]
    noise = _noise_floor(original, generations[original][0], repeat, evidence, tagger)
    added = (*likelihoods, failures)
    return replace(
        result,
        findings=(*_likelihood_findings(likelihoods), *result.findings, noise),
        rows=(*(row for table in added for row in rows_of(table, provenance)), *result.rows),
        _exhibits=replace(result._exhibits, tables=(*added, *result._exhibits.tables)),
    )


def _failures(files: Mapping[Asked, Path]) -> Table:
    counts: dict[Cell, Counter[str | None]] = defaultdict(Counter)
    for asked, path in files.items():
        found = counts[replace(asked.cell, condition=asked.condition)]
        found.update(line.problem for line in read_generations(path, may_be_empty=True))
        found["asked"] += asked.samples
    lines = []
    for cell, found in counts.items():
        errors = found["asked"] - found[None] - found[EMPTY] - found[CUT_OFF]
        numbers = (errors, found[EMPTY], found[CUT_OFF])
        quantities = tuple(Quantity(number, None, None, found["asked"]) for number in numbers)
        label = "Repeat" if cell.condition == "repeat" else cell_label(cell, [cell])
        lines.append(Line(cell, cell.model, label, quantities))
    note = "Counts of replies, not percentages. None of these is scored as a caption."
    return Table("replies", "Failed replies", note, tuple(map(Measure, FAILURES)), tuple(lines))


def _likelihoods(log_probs: LogProbs, bootstrap: Bootstrap) -> Iterator[Table]:
    notes = {
        "benefit": "with the photo as stated, minus with no photo",
        "harm": "with no photo, minus with a wrong one",
    }
    for effect, note in notes.items():
        lines = []
        for cell, ours in log_probs.items():
            is_wrong = CONDITIONS[cell.condition].photo != "own"
            if (twin := roles.text_only_twin(cell)) and is_wrong == (effect == "harm"):
                sides = (log_probs[twin], ours) if is_wrong else (ours, log_probs[twin])
                found = tuple(difference(bootstrap, *sides, part) for part in PARTS)
                if found[0].n:
                    lines.append(Line(cell, cell.model, cell_label(cell, [cell]), found))
        yield Table(
            "log_prob",
            f"The photo's {effect}, by likelihood",
            f"The true caption's log-probability {note}, in nats a caption and not times 100.",
            tuple(Measure(f"log_prob_{effect}", part) for part in PARTS),
            tuple(lines),
        )


def _likelihood_findings(tables: Sequence[Table]) -> Iterator[Finding]:
    asked = list(_likelihood_comparisons(tables))
    return map(answer, asked, holm([one.effect.p for one in asked]))


def _likelihood_comparisons(tables: Sequence[Table]) -> Iterator[Observation]:
    lines = {line.cell.condition: line for table in tables for line in table.lines}
    for question in (questions.LIKELIHOOD_BENEFIT, questions.LIKELIHOOD_HARM):
        if line := lines.get(question.subject):
            sign = 1 if question.subject == "original" else -1  # a finding's harm is negative
            whole, named, other = (_times(sign, found) for found in line.quantities if found)
            shown = questions.SHOWN[question.subject]
            start = f"The true caption's log-probability in nats, {shown} against no photo"
            parts = f"Entity words account for {_briefly(named)}, and others for {_briefly(other)}."
            yield Observation(question, whole, start, [parts])


def _noise_floor(
    cell: Cell, first: Path, second: Path, evidence: Sequence[Evidence], tagger: Tagger
) -> Finding:
    other = Cell(cell.model)
    scores = CellScores(evidence, {cell: {0: second}, other: {0: first}}, tagger, is_probe=True)
    changed = sum(a != b for a, b in zip(*map(scores.captions, (cell, other)), strict=True))
    start = f"Asked again, {cell.model} changed {counted(changed, 'caption')}, and in CIDEr that is"
    again, before = (read_log_probs(path, evidence) for path in (second, first))
    moved = difference(scores.bootstrap, [again], [before])
    remarks = [f"The log-probability moved by {_briefly(moved)} nats."] if moved.n else []
    effect = scores.quantity(cell, CIDER, other)
    return answer(Observation(questions.NOISE_FLOOR, effect, start, remarks), None)


def _times(sign: int, found: Quantity) -> Quantity:
    value, *bounds = (x and sign * x for x in (found.value, found.low, found.high))
    low, high = bounds[::sign]
    return replace(found, value=value, low=low, high=high)


def _briefly(found: Quantity) -> str:
    return f"{points(found.value, signed=True)} ({interval(found, signed=True) or 'no interval'})"
