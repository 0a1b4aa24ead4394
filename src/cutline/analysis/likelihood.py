"""What the photo does to the log-probability of the true caption."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from cutline.analysis import labels, questions
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.cells import Cell
from cutline.analysis.corpus_tables import AchievedRates
from cutline.analysis.file_scores import BY_ENTITY, KINDS, PARTS
from cutline.analysis.labels import cell_label
from cutline.analysis.measures import PART_NAMES, Measure, capitalised, counted, listed, points
from cutline.analysis.questions import FAMILY, NO_PHOTO, Question, shown
from cutline.analysis.result import Finding, Line, Quantity, Table
from cutline.analysis.verdicts import (
    LEVEL,
    Correction,
    Observation,
    Rival,
    answer,
    briefly,
    cell_for,
    verdict,
)
from cutline.conditions.registry import CONDITIONS
from cutline.metrics.statistic import ratio
from cutline.metrics.uncertainty import Terms

# What the photo does to the log-probability of the true caption, where a model gives it.

LARGEST_EXPONENT = 700  # of a float
PARTIAL = " The same-article swap counts only the photos whose article has another."
NOTES = {
    "benefit": "with the photo as stated, minus that with the same text and no photo",
    "harm": "with no photo, minus that with the photo as stated",
}


def difference(
    scores: CellScores, cell: Cell, baseline: Cell, part: str = "all", per_word: bool = False
) -> Quantity:
    """In nats a caption, over the samples that every file scored.

    `part` is some of each caption's words, or some of the photos.
    """
    (_, ours), (_, theirs) = gain_terms(scores, cell, baseline, part, per_word)
    if not (n := ours[0].count()):
        return Quantity(None, None, None, 0)
    test = scores.bootstrap.difference(ours, theirs)
    return Quantity(test.difference, test.low, test.high, n, test.p, test.detectable)


def gain_terms(
    scores: CellScores, cell: Cell, baseline: Cell, part: str, per_word: bool = False
) -> Terms:
    column = PARTS.index(part if part in PARTS else "all")
    ours, theirs = (
        [file.log_probs[:, column] for file in scores.files[one].values()]
        for one in (cell, baseline)
    )
    paired = np.isfinite([*ours, *theirs]).all(axis=0) & scores.subsets.samples(part)
    counts = paired * (
        [sum(w.kind == part for w in one) for one in scores.words] if per_word else 1
    )
    return [
        (sign, [ratio(np.where(paired, run, 0) / 100, counts) for run in runs])  # no percentage
        for sign, runs in ((1, ours), (-1, theirs))
    ]


def likelihood_tables(scores: CellScores, parts: Sequence[str] = BY_ENTITY) -> Iterator[Table]:
    for effect, note in NOTES.items():
        lines = []
        for cell in scores.cells:
            is_wrong = CONDITIONS[cell.condition].changes == "pairing"
            twin = labels.text_only_twin(cell)
            if twin and twin in scores.files and is_wrong == (effect == "harm"):
                sides = (twin, cell) if is_wrong else (cell, twin)
                found = tuple(difference(scores, *sides, part) for part in parts)
                if found[0].n:
                    lines.append(Line(cell, cell.model, cell_label(cell, scores.cells), found))
        yield Table(
            "log_prob",
            f"The photo's {effect}, by likelihood",
            f"The natural logarithm of the true caption's probability {note}. In nats a caption: "
            "0.7 is a factor of two, and 2.3 of ten."
            + PARTIAL
            * any(labels.is_partial(line.cell) for line in lines),
            tuple(Measure(f"log_prob_{effect}", part) for part in parts),
            tuple(lines),
        )


def likelihood_findings(scores: CellScores) -> Iterator[Finding]:
    if (primary := scores.primary) is None:
        return
    asked, twin = (questions.LIKELIHOOD_BENEFIT, questions.LIKELIHOOD_HARM), Cell(primary.model)
    for question in asked:
        cell = cell_for(primary, question.subject, scores)
        if cell not in scores.files or not (whole := difference(scores, cell, twin)).n:
            continue
        named, other = (briefly(difference(scores, cell, twin, part)) for part in BY_ENTITY[1:])
        controls = {n: cell_for(primary, n, scores) for n in questions.controls_of(cell.condition)}
        observed = Observation(
            primary.model,
            question,
            whole,
            f"The true caption is typically {times(whole.value)} times as likely "
            f"{questions.shown(question.subject)} as with no photo, and in log-probability that is",
            [f"Entity words account for {named}, and others for {other}."],
            [
                Rival(questions.shown(name), difference(scores, cell, control))
                for name, control in controls.items()
                if control in scores.files
            ],
        )
        yield answer(observed, Correction.for_family(whole, len(asked)))


def times(nats: float | None) -> str:
    """As a ratio of probabilities. Of a mean over captions, that is their geometric mean."""
    factor = math.exp(min(nats or 0, LARGEST_EXPONENT))
    rounded = f"{factor:.2f}" if 0.9 < factor < 1.2 else f"{factor:.2g}"
    return f"{float(rounded):,.0f}" if 10 <= factor < 1e12 else rounded


# The three questions, their controls and their tables, where all rest on likelihoods.

SMALL_EFFECT = 0.1
"""In nats a caption: what to plan for where no gain is in sight."""
LOWER_BOUND = (
    "This is what one small reader could get from the photo, beyond what it gets from the text, "
    "and so a lower bound: a better eye could get more."
)
_Z = NormalDist().inv_cdf
_FOR_THE_FAMILY = (_Z(1 - LEVEL / FAMILY / 2) + _Z(0.8)) / (_Z(1 - LEVEL / 2) + _Z(0.8))


def findings(primary: Cell, scores: CellScores, rates: AchievedRates) -> Iterator[Finding]:
    """Of the questions with one key, the first whose cells were run is asked."""
    answered = set()
    for question in questions.BY_LIKELIHOOD:
        needed = (question.subject, question.baseline, *question.needs)
        is_run = all(cell_for(primary, name, scores) in scores.files for name in needed)
        if is_run and question.key not in answered:
            answered.add(question.key)
            yield _answered(question, primary, scores, rates)


def notes(scores: CellScores) -> Iterator[str]:
    lines = scores.lines(scores.primary) if scores.primary else ()
    ends = [(one.log_probs[-1][1], one.references[0]) for one in lines if one and one.log_probs]
    if cut := sum(end < len(caption) for end, caption in ends):
        yield f"Only the first 1,000 tokens were scored of {counted(cut, 'longer caption')}."


def tables(scores: CellScores) -> Iterator[Table]:
    yield from likelihood_tables(scores, ("all", *KINDS))
    gains = [(cell, labels.text_only_twin(cell)) for cell in scores.cells]
    yield _table(
        "log_prob_words",
        "The photo's gain on one word of each kind",
        "In nats a word, and not a caption, over no photo.",
        [Measure("log_prob_word_gain", kind) for kind in KINDS],
        [(cell, twin, cell) for cell, twin in gains if not CONDITIONS[cell.condition].needs_vision],
        scores,
    )
    subsets = ["all", *["with_people", "without_people"] * scores.subsets.knows_people]
    yield _table(
        "log_prob_lead",
        "The right photo's lead over each control and cover",
        "In nats a caption, with the right photo minus with the photo as stated. A model is "
        "fitted afresh under each cover, so photos without people can move a little too."
        + PARTIAL
        * any(map(labels.is_partial, scores.cells)),
        [Measure("log_prob_lead", subset) for subset in subsets],
        [(labels.with_right_photo(cell), cell, cell) for cell in scores.cells],
        scores,
    )


def _table(
    key: str,
    title: str,
    note: str,
    columns: list[Measure],
    rows: list[tuple[Cell | None, Cell | None, Cell]],
    scores: CellScores,
) -> Table:
    """Each row is a cell, its baseline, and which of the two names the line."""
    per_word, lines = key == "log_prob_words", []
    for cell, baseline, named in rows:
        if cell in scores.files and baseline in scores.files:
            found = (difference(scores, cell, baseline, c.subset, per_word) for c in columns)
            lines.append(Line(named, named.model, cell_label(named, scores.cells), tuple(found)))
    return Table(key, title, note, tuple(columns), tuple(lines))


def _answered(
    question: Question, primary: Cell, scores: CellScores, rates: AchievedRates
) -> Finding:
    observed = _observed(question, primary, scores)
    is_main = question.role == "question"
    found = answer(observed, Correction.for_family(observed.effect, FAMILY) if is_main else None)
    if not observed.effect.n and question.measure.subset == "with_people":
        return replace(found, answer="No photo shows people, so none could be covered.")
    remarks = list(_other_gains(question, primary, scores))
    if question.key == "benefit":
        remarks[:0] = LOWER_BOUND, _how_evenly(primary, scores)
    elif question.key == "words":
        found = replace(found, answer=_which_words(found, question, primary, scores))
        remarks[:0] = _by_kind(primary, scores)
    overlap = rates.get(("random_cover", "people_overlap"))
    if question.key == "people" and overlap and overlap.value is not None:
        remarks.append(f"The moved boxes still hide {overlap.value:.0f}% of the people's area.")
    if is_main and found.verdict not in ("helps", "harms"):
        remarks.insert(0, _photos_needed(observed, len(scores.words)))
    return replace(found, remarks=" ".join(filter(None, remarks)))


def _observed(question: Question, primary: Cell, scores: CellScores) -> Observation:
    part = question.measure.subset

    def between(first: str, second: str) -> Quantity:
        cells = (cell_for(primary, name, scores) for name in (first, second))
        return difference(scores, next(cells), next(cells), part)

    effect = between(question.subject, question.baseline)
    rivals = [
        Rival(shown(name), between(name, question.baseline), stands_in=True)
        for name in question.needs
    ]
    for name in questions.controls_of(question.subject) if question.baseline == NO_PHOTO else ():
        if cell_for(primary, name, scores) in scores.files:
            rivals.append(Rival(shown(name), between(question.subject, name)))
    what = f"a true caption's {PART_NAMES[part]} are" if part in KINDS else "the true caption is"
    where = f" over the {counted(effect.n, 'photo')} with people" * (part == "with_people")
    return Observation(
        primary.model,
        replace(question, helps=question.helps.format(times=times(effect.value))),
        effect,
        f"On average{where}, {what} {times(effect.value)} times as likely "
        f"{shown(question.subject)} as {shown(question.baseline)}. In nats",
        (),
        rivals,
    )


def _other_gains(question: Question, primary: Cell, scores: CellScores) -> Iterator[str]:
    for name in question.other_gains:
        cell = cell_for(primary, name, scores)
        if cell in scores.files and (twin := labels.text_only_twin(cell)) in scores.files:
            if not (gain := difference(scores, cell, twin, question.measure.subset)).n:
                continue
            yield f"{capitalised(shown(name))}, the gain over no photo is {briefly(gain)}."


def _which_words(found: Finding, question: Question, primary: Cell, scores: CellScores) -> str:
    """The verdict is on the paper's kind of word. The others pass the same rule to be named."""
    helped = {KINDS[0]: found.effect or 0} if found.verdict == "helps" else {}
    for kind in KINDS[1:]:
        observed = _observed(replace(question, measure=Measure("log_prob", kind)), primary, scores)
        other = answer(observed, Correction.for_family(observed.effect, FAMILY * len(KINDS)))
        helped |= {kind: other.effect or 0} if other.verdict == "helps" else {}
    names = [
        PART_NAMES[kind].removeprefix("other ") for kind in sorted(helped, key=lambda k: -helped[k])
    ]
    headline = [f"It helps with {listed(names)}."] * bool(names)
    return " ".join(headline + [found.answer] * (found.verdict != "helps"))


def _how_evenly(primary: Cell, scores: CellScores) -> str:
    (_, ours), (_, theirs) = gain_terms(scores, primary, Cell(primary.model), "all")
    gains = ours[0].per_sample() - theirs[0].per_sample()
    return (
        f"The photo makes {(gains > 0).mean():.0%} of the captions likelier, and the middle one "
        f"{times(float(np.median(gains)))} times as likely."
    )


def _by_kind(primary: Cell, scores: CellScores) -> Iterator[str]:
    twin = Cell(primary.model)
    gains = (f"{briefly(difference(scores, primary, twin, k))} on {PART_NAMES[k]}" for k in KINDS)
    yield f"A caption gains {listed(list(gains))}."
    inside, outside = (gain_terms(scores, primary, twin, kind, True) for kind in KINDS[:2])
    test = scores.bootstrap.contrast([*inside, *((-weight, runs) for weight, runs in outside)])
    if (lead := Quantity(test.difference, test.low, test.high, 0)).low is not None:
        how = {"helps": "more", "harms": "less"}.get(verdict(lead), "no more or less, detectably,")
        yield (
            f"Word for word, a name in the context gains {how} than one outside it: "
            f"{briefly(lead)}."
        )


def _photos_needed(observed: Observation, photos: int) -> str:
    """For the weakest of the comparisons that the claim needs. Errors fall with the square root."""
    tests = [observed.effect, *(rival.lead for rival in observed.rivals)]
    if not all(test.detectable and test.value is not None for test in tests):
        return ""
    seen = min(test.value or 0 for test in tests)
    size = seen if seen >= SMALL_EFFECT / 5 else SMALL_EFFECT
    ratios = [(test.detectable or 0) / max(test.value or 0, size) for test in tests]
    needed = photos * max(_FOR_THE_FAMILY * ratios[0], *ratios) ** 2
    if needed <= photos:
        return (
            f"These {photos:,} photos are enough to show a gain of {points(size, signed=True)} "
            f"({times(size)} times as likely) four times in five."
        )
    rounded = round(needed, 1 - int(math.log10(needed)))
    what = "the difference seen" if size == seen else f"a difference of {points(size, signed=True)}"
    if weakest := ratios.index(max(ratios)):
        what += f" in the comparison {observed.rivals[weakest - 1].phrase}"
    return (
        f"It would take about {rounded:,.0f} photos like these {photos:,} to show, four times in "
        f"five, {what}."
    )
