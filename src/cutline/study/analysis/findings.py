"""The study's questions, each answered in sentences computed from a paired comparison."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutline.study.analysis import measures, roles
from cutline.study.analysis.exhibits import Quantity
from cutline.study.analysis.measures import Measure
from cutline.study.analysis.scores import Scores
from cutline.study.analysis.wording import capitalised, interval, p_value, points
from cutline.study.cells import FLOOR, Cell
from cutline.study.result import Finding, Verdict


@dataclass(frozen=True, kw_only=True)
class Question:
    key: str
    text: str
    measure: Measure
    """Fixed in advance. It alone decides the verdict."""
    comparison: str
    """A template over `model`, `measure`, `score` and `baseline`."""
    answers: Mapping[Verdict, str]
    also: tuple[Measure, ...] = ()


AGAINST_NO_PHOTO = "{model} scores {score} {measure} with the photo and {baseline} without"
BENEFIT = Question(
    key="benefit",
    text="Does the photo help?",
    measure=measures.CIDER,
    comparison=AGAINST_NO_PHOTO,
    answers={
        "helps": "The photo helps.",
        "harms": "The photo harms the captions.",
        "not detected": "No effect of the photo was detected.",
    },
)
HARM = Question(
    key="harm",
    text="What does a wrong photo do?",
    measure=measures.CIDER,
    comparison="{model} scores {score} {measure} when shown another article's photo, and "
    "{baseline} when trained and tested with none",
    answers={
        "helps": "Even a wrong photo beats no photo.",
        "harms": "A wrong photo is worse than none.",
        "not detected": "No harm from a wrong photo was detected.",
    },
)
WORDS = Question(
    key="words",
    text="Which words does the photo change?",
    measure=measures.ENTITIES_IN_CONTEXT,
    comparison=AGAINST_NO_PHOTO,
    answers={
        "helps": "It helps to pick entities out of the article.",
        "harms": "It harms the choice of entities from the article.",
        "not detected": "No effect on entities from the article was detected.",
    },
    also=(measures.NAMES_IN_CONTEXT, measures.ENTITIES_OUT_OF_CONTEXT),
)
OVER_FLOOR = Question(
    key="floor",
    text="Is the model better than copying a sentence?",
    measure=measures.CIDER,
    comparison="{model} scores {score} {measure}, and the floor, which copies the first sentence "
    "of the paragraph before the photo, scores {baseline}",
    answers={
        "helps": "The model beats the floor.",
        "harms": "The model loses to the floor: copying a sentence does better.",
        "not detected": "No difference from the floor was detected.",
    },
)
AGAINST_FLOOR: Mapping[Verdict, str] = {
    "helps": "beats the floor",
    "harms": "loses to the floor",
    "not detected": "cannot be told from the floor",
    "undetermined": "cannot be tested against the floor",
}
UNDETERMINED = "This test set cannot tell."


def find(scores: Scores) -> tuple[Finding, ...]:
    """Answer every question whose cells were run."""
    findings = []
    primary = roles.primary_cell(scores.cells)
    if primary and (twin := roles.text_only_twin(primary)):
        wrong = roles.with_wrong_photo(primary)
        findings += [
            _answer(question, cell, twin, scores, cell.model)
            for question, cell in ((BENEFIT, primary), (HARM, wrong), (WORDS, primary))
            if cell in scores.cells
        ]
    models = [cell for cell in scores.cells if cell.model != FLOOR and roles.is_original(cell)]
    if models and Cell(FLOOR) in scores.cells:
        findings.append(_against_floor(primary or models[0], models, scores))
    return tuple(findings)


def verdict(effect: Quantity) -> Verdict:
    if effect.value is None or effect.low is None or effect.high is None:
        return "undetermined"
    return "helps" if effect.low > 0 else "harms" if effect.high < 0 else "not detected"


def _against_floor(subject: Cell, models: list[Cell], scores: Scores) -> Finding:
    def name(cell: Cell) -> str:
        if cell.vision == "none":
            return f"{cell.model} with no photo"
        encoders = [
            other for other in models if other.model == cell.model and other.vision != "none"
        ]
        return f"{cell.model} with the photo" + (f" ({cell.vision})" if len(encoders) > 1 else "")

    leads = {
        cell: scores.difference(cell, Cell(FLOOR), OVER_FLOOR.measure)
        for cell in models
        if cell != subject
    }
    others = tuple(
        f"{name(cell)} {AGAINST_FLOOR[verdict(lead)]}: {_briefly(lead)}."
        for cell, lead in leads.items()
        if lead.value is not None
    )
    if verdict(scores.difference(subject, Cell(FLOOR), OVER_FLOOR.measure)) == "harms":
        others += ("The other results therefore describe a weak captioner.",)
    return _answer(OVER_FLOOR, subject, Cell(FLOOR), scores, name(subject), others)


def _answer(
    question: Question,
    cell: Cell,
    baseline: Cell,
    scores: Scores,
    model: str,
    remarks: tuple[str, ...] = (),
) -> Finding:
    measure = question.measure
    effect = scores.difference(cell, baseline, measure)
    if effect.value is None:
        sentences = [f"{capitalised(measure.name)} is undefined: there is too little to count."]
    else:
        comparison = question.comparison.format(
            model=model,
            measure=measure.name,
            score=points(scores.estimate(cell, measure).value),
            baseline=points(scores.estimate(baseline, measure).value),
        )
        sentences = [f"{comparison}: {_in_full(effect)}"]
    for other in question.also:
        change = scores.difference(cell, baseline, other)
        if change.value is not None:
            sentences.append(f"{capitalised(other.name)} changes by {_briefly(change)}.")
    return Finding(
        key=question.key,
        question=question.text,
        verdict=verdict(effect),
        answer=question.answers.get(verdict(effect), UNDETERMINED),
        sentence=" ".join([*sentences, *remarks]),
        subset=measure.subset,
        metric=measure.metric,
        effect=effect.value,
        low=effect.low,
        high=effect.high,
        p=effect.p,
        detectable=effect.detectable,
    )


def _in_full(effect: Quantity) -> str:
    difference = f"a difference of {points(effect.value, signed=True)}"
    if verdict(effect) == "undetermined":
        return f"{difference}, from too few articles for an interval."
    bounds = f"95% interval {interval(effect, signed=True)}"
    test = ", ".join(filter(None, [bounds, p_value(effect.p)]))
    if effect.detectable:
        smallest = points(effect.detectable)
        power = f"The smallest effect that this test could reliably detect is {smallest}."
    else:
        power = "It is the same in every resample, so the smallest detectable effect is unknown."
    return f"{difference} ({test}). {power}"


def _briefly(effect: Quantity) -> str:
    bounds = interval(effect, signed=True) or "no interval"
    return f"{points(effect.value, signed=True)} ({bounds})"
