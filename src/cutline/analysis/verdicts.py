"""From one comparison, and those that could explain it away, to a finding and its remarks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple, dataclass

from cutline.analysis import labels, measures
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.cells import FLOOR, Cell
from cutline.analysis.corpus_tables import AchievedRates
from cutline.analysis.labels import model_label
from cutline.analysis.measures import interval, p_value, points
from cutline.analysis.questions import NO_PHOTO, OVER_FLOOR, Question, controls_of, shown
from cutline.analysis.result import Finding, Quantity, Verdict
from cutline.core.display import capitalised, counted
from cutline.metrics.uncertainty import Estimate

LEVEL = 0.05
DETECTED = ("helps", "harms")
AGAINST_FLOOR: dict[Verdict, str] = {
    "harms": "Losing to the floor",
    "not detected": "Not told from the floor",
    "helps": "Beating the floor",
}


@dataclass(frozen=True)
class Rival:
    """Another cause of the effect. It is ruled out if `lead` is detected, in the same direction."""

    phrase: str
    lead: Quantity
    stands_in: bool = False
    """It takes the subject's place in `lead`, and not the baseline's."""


@dataclass(frozen=True)
class Correction:
    p: float | None
    reason: str

    @classmethod
    def for_family(cls, effect: Quantity, size: int) -> "Correction":
        """Bonferroni's, since Holm's would make a verdict depend on which others were run."""
        return cls(effect.p and min(1.0, size * effect.p), f"for {size} questions")


@dataclass(frozen=True)
class Observation:
    model: str
    question: Question
    effect: Quantity
    scores: str = ""
    """The two scores, as the start of a sentence."""
    remarks: Sequence[str] = ()
    rivals: Sequence[Rival] = ()
    caveat: str = ""
    """For the headline, such as that it rests on one seed."""


def verdict(effect: Quantity) -> Verdict:
    """By the interval alone."""
    if effect.value is None or effect.low is None or effect.high is None:
        return "undetermined"
    return "helps" if effect.low > 0 else "harms" if effect.high < 0 else "not detected"


def cell_for(primary: Cell, condition: str, scores: CellScores) -> Cell:
    if condition == NO_PHOTO:
        return Cell(primary.model)
    return labels.as_run(primary, condition, scores.cells)


def sides(question: Question, primary: Cell, scores: CellScores) -> tuple[Cell, Cell]:
    """The cells of its subject and its baseline."""
    return cell_for(primary, question.subject, scores), cell_for(primary, question.baseline, scores)


def answerable(
    questions: Iterable[Question], primary: Cell, scores: CellScores
) -> Iterable[Question]:
    """Of the questions with one key, the first whose cells were run."""
    chosen: dict[str, Question] = {}
    for question in questions:
        needed = (question.subject, question.baseline, *question.needs)
        if all(scores.has(cell_for(primary, name, scores), question.measure) for name in needed):
            chosen.setdefault(question.key, question)
    return chosen.values()


def observe(question: Question, primary: Cell, scores: CellScores) -> Observation:
    """The question's effect, and the rivals that the run can test."""
    measure, (subject, baseline) = question.measure, sides(question, primary, scores)
    rivals = []
    for name in question.needs:  # it takes the subject's place, and must show the effect too
        lead = scores.quantity(cell_for(primary, name, scores), measure, baseline)
        rivals.append(Rival(shown(name), lead, stands_in=True))
    for name in controls_of(question.subject) if question.baseline == NO_PHOTO else ():
        if scores.has(control := cell_for(primary, name, scores), measure):
            rivals.append(Rival(shown(name), scores.quantity(subject, measure, control)))
    effect = scores.quantity(subject, measure, baseline)
    return Observation(primary.model, question, effect, rivals=rivals)


def answer(observed: Observation, correction: Correction | None = None) -> Finding:
    question, effect = observed.question, observed.effect
    outcome, p_adjusted = verdict(effect), correction.p if correction else None
    if effect.value is None:
        sentence = f"{capitalised(question.measure.name)} is undefined: too little to count."
    else:
        sentence = f"{observed.scores}: {_in_full(effect, correction)}"
    if outcome in DETECTED and p_adjusted is not None and p_adjusted >= LEVEL:
        outcome = "not detected"
        sentence += " The interval excludes zero, but that does not survive the correction."
    headline = {
        "helps": question.helps,
        "harms": question.harms,
        "not detected": question.not_detected,
        "undetermined": "This test set cannot tell.",
    }[outcome]
    standing = [one for one in observed.rivals if verdict(one.lead) != outcome]
    if outcome in DETECTED and standing:
        rival, move = standing[0], "rise" if outcome == "helps" else "fall"
        headline = question.doubt.format(move=move, rival=rival.phrase)
        against = (
            capitalised(rival.phrase) + " instead"
            if rival.stands_in
            else f"Against the score {rival.phrase}"
        )
        sentence += f" {against}, it is {briefly(rival.lead)}."
        outcome = "undetermined"
    if observed.caveat and effect.low is not None:
        headline = f"{headline.removesuffix('.')} ({observed.caveat})."
    return Finding(
        key=question.key,
        model=observed.model,
        role=question.role,
        question=question.text,
        verdict=outcome,
        answer=headline,
        sentence=sentence,
        remarks=" ".join(observed.remarks),
        subset=question.measure.subset,
        metric=question.measure.metric,
        effect=effect.value,
        low=effect.low,
        high=effect.high,
        p=effect.p,
        p_adjusted=p_adjusted,
        detectable=effect.detectable,
        n=effect.n,
        seed_sd=effect.seed_sd,
    )


def _in_full(effect: Quantity, correction: Correction | None) -> str:
    difference = f"a difference of {points(effect.value, signed=True)}"
    if verdict(effect) == "undetermined":
        return f"{difference}, from too few articles for an interval."
    p = p_value(effect.p)
    if correction and correction.reason and correction.p is not None:
        p = f"p {'≤' if '≤' in p else '='} {correction.p:.3f}, corrected {correction.reason}"
    if effect.detectable:
        smallest = points(effect.detectable, signed=True).removeprefix("+")
        power = f"The smallest effect that this test could reliably detect is {smallest}."
    else:
        power = "It is the same in every resample, so the smallest detectable effect is unknown."
    return f"{difference} (95% interval {interval(effect, signed=True)}; {p}). {power}"


def briefly(effect: Quantity) -> str:
    bounds = interval(effect, signed=True) or "no interval"
    return f"{points(effect.value, signed=True)} ({bounds})"


def on_question(
    question: Question, primary: Cell, scores: CellScores, rates: AchievedRates
) -> Iterator[str]:
    subject, baseline = sides(question, primary, scores)
    yield from on_other_gains(question, primary, scores)
    for name in dict.fromkeys([question.subject, question.baseline, *question.other_gains]):
        cell = cell_for(primary, name, scores)
        if cell.train_condition != labels.usual_training(cell.condition) and cell in scores.cells:
            yield f"The model was tested {shown(name)}, but not trained so."
    for measure in question.other_measures:
        change = scores.quantity(subject, measure, baseline)
        if change.value is not None:
            yield (
                f"{capitalised(shown(question.subject))}, {measure.name} changes by "
                f"{briefly(change)}."
            )
    if question.key == "random_cover":
        overlap = rates.get(("random_cover", "people_overlap"))
        if overlap and overlap.value is not None:
            yield f"The moved boxes still hide {points(overlap.value)}% of the people's area."
    if question.measure.subset == "with_sibling":
        photos = counted(sum(scores.with_sibling or ()), "test photo")
        yield f"All this is on the {photos} whose article has another photo."


def on_floor(subject: Cell, models: list[Cell], scores: CellScores) -> Iterator[str]:
    leads = {cell: scores.quantity(cell, OVER_FLOOR.measure, Cell(FLOOR)) for cell in models}
    if verdict(leads[subject]) == "harms":
        yield "The other results therefore describe a weak captioner."
    others = defaultdict(list)
    for cell, lead in leads.items():
        if cell != subject:
            others[verdict(lead)].append(f"{full_name(cell, scores)}, {briefly(lead)}")
    for outcome, heading in AGAINST_FLOOR.items():
        if outcome == "helps" and len(others[outcome]) > 2:
            yield f"{len(others[outcome])} other cells beat the floor."
        elif others[outcome]:
            yield f"{heading}: {'; '.join(others[outcome])}."


def on_lead(cell: Cell, first: Cell, scores: CellScores) -> Iterator[str]:
    for measure in (measures.ENTITIES_IN_CONTEXT, measures.ENTITIES_OUT_OF_CONTEXT):
        if (lead := scores.quantity(cell, measure, first)).value is not None:
            yield f"In {measure.name}, its lead is {briefly(lead)}."
    if scores.with_context.keys() & {cell.model, first.model}:
        yield "Each is judged by its own context, so the two recalls can count different entities."


def full_name(cell: Cell, scores: CellScores) -> str:
    model = model_label(cell, scores.oracles)
    if cell.vision == "none":
        return f"{model} with no photo"
    if not cell.is_input_known:
        return model
    return f"{model} with the photo{which_encoder(cell, scores)}"


def which_encoder(cell: Cell, scores: CellScores) -> str:
    """Empty unless the cell's model was run with several."""
    if not labels.encoders_vary(scores.cells_of(cell.model)):
        return ""
    return f" ({labels.encoder_name(cell)})"


def on_other_gains(question: Question, primary: Cell, scores: CellScores) -> Iterator[str]:
    measure = question.measure
    whole = scores.quantity(primary, measure, Cell(primary.model))
    for condition in question.other_gains:
        cell = cell_for(primary, condition, scores)
        twin = labels.text_only_twin(cell)
        if not (scores.has(cell, measure) and scores.has(twin, measure)):
            continue
        gain = scores.quantity(cell, measure, twin)
        if gain.value is None:
            continue
        share = ""
        # A share of a gain that may be zero would be noise.
        if cell != primary and twin and verdict(whole) == "helps" and not measure.is_likelihood:
            full = scores.gain(primary, measure, Cell(primary.model))
            share = _as_share(scores.bootstrap.quotient(scores.gain(cell, measure, twin), full))
        if (condition, NO_PHOTO) != (question.subject, question.baseline):
            stated = f"{capitalised(shown(condition))}, the gain over no photo is {briefly(gain)}"
            yield f"{stated}, which is {share}." if share else f"{stated}."
        elif share:
            yield f"The difference is {share}."


def _as_share(found: Estimate) -> str:
    if found.value is None or found.low is None or found.high is None:
        return ""
    value, low, high = (f"{round(x)}%".replace("-", "−") for x in astuple(found))
    return f"{value} ({low} to {high}) of the full gain"
