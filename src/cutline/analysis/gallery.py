"""A seeded sample of test photos, with every cell's caption and its entities marked."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutline.analysis import roles
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Caption, Change, Example, Gallery, Outcome
from cutline.analysis.file_scores import own_contexts
from cutline.analysis.labels import cell_label, model_label
from cutline.analysis.measures import CIDER
from cutline.analysis.spans import caption_spans, context_spans, reference_spans, shortened
from cutline.analysis.wording import counted
from cutline.annotate.tagger import Tagger
from cutline.conditions.registry import CONDITIONS
from cutline.runs.cells import Cell, Evidence
from cutline.support.files import derive_seed

RANDOM_EXAMPLES = 24
EXAMPLES_AN_OUTCOME = 6
"""A rare outcome is topped up to this many, so that its filter has something to show."""
HEADING_CHARACTERS = 200
FEATURED_WITHOUT_A_PAIR = 6

SMALLEST_CHANGE = 1.0
"""A caption's CIDEr must move by more points than this to count as helped or hurt."""


def choose_gallery(evidence: Sequence[Evidence], tagger: Tagger, scores: CellScores) -> Gallery:
    # By id alone: the choice cannot flatter a model, and every run shows the same photos.
    order = sorted(
        range(len(evidence)), key=lambda i: derive_seed("gallery", evidence[i].sample.id)
    )
    changes, drawn = _changes(scores), order[:RANDOM_EXAMPLES]
    outcomes = [change.outcome if change else None for change in changes]
    chosen = list(drawn)
    for outcome in ("helped", "hurt") if outcomes else ():
        chosen += [index for index in order if outcomes[index] == outcome][:EXAMPLES_AN_OUTCOME]
    shown = _as_read(scores.primary or scores.cells[0], chosen, evidence, tagger, scores)
    examples = tuple(
        _example(shown[index], captions, changes[index] if changes else None, index not in drawn)
        for index, captions in _captions(chosen, evidence, tagger, scores).items()
    )
    return Gallery(_method(len(evidence), outcomes, scores), examples)


def _as_read(
    cell: Cell,
    chosen: Sequence[int],
    evidence: Sequence[Evidence],
    tagger: Tagger,
    scores: CellScores,
) -> dict[int, Evidence]:
    """With the context that the cell's model read."""
    if (own := scores.with_context.get(cell.model)) is None:
        return {index: evidence[index] for index in chosen}
    lines = scores.lines(own)
    read = own_contexts([lines[index] for index in chosen], tagger)
    return {
        index: replace(evidence[index], context=text, context_entities=entities)
        for index, (text, entities) in zip(chosen, read, strict=True)
    }


def _captions(
    chosen: Sequence[int], evidence: Sequence[Evidence], tagger: Tagger, scores: CellScores
) -> dict[int, list[Caption]]:
    captions: dict[int, list[Caption]] = {index: [] for index in chosen}
    featured, matching = _featured(scores), scores.design.scoring.matching
    for cell in scores.cells:
        siblings = scores.with_sibling if roles.is_partial(cell) else None
        indices = [index for index in captions if siblings is None or siblings[index]]
        every, read = scores.captions(cell), _as_read(cell, indices, evidence, tagger, scores)
        peers = [other for other in scores.cells if other.model == cell.model]
        label = cell_label(cell, featured if cell in featured else peers)
        model = model_label(cell, scores.oracles)
        for index, tagged in zip(indices, tagger.tag([every[i] for i in indices]), strict=True):
            spans = caption_spans(every[index], tagged.entities, read[index], matching)
            captions[index].append(Caption(cell, model, label, spans, cell in featured))
    return captions


def _featured(scores: CellScores) -> Sequence[Cell]:
    if (primary := scores.primary) is None:
        return scores.cells[:FEATURED_WITHOUT_A_PAIR]
    own = (cell.condition for cell in scores.cells if not CONDITIONS[cell.condition].is_built_in)
    names = dict.fromkeys(["original", "cover", "em", *own])
    with_photo = [roles.as_run(primary, name, scores.cells) for name in names]
    twins = [twin for cell in with_photo if (twin := roles.text_only_twin(cell))]
    return with_photo + twins + roles.main_cells(scores.cells) * scores.design.is_outside


def _example(
    item: Evidence, captions: list[Caption], change: Change | None, is_extra: bool
) -> Example:
    return Example(
        id=item.sample.id,
        headline=shortened(item.sample.headline, HEADING_CHARACTERS),
        credit=shortened(item.sample.credit or "", HEADING_CHARACTERS),
        context=context_spans(item),
        boxes=item.boxes,
        reference=reference_spans(item),
        captions=tuple(captions),
        change=change,
        is_extra=is_extra,
    )


def _changes(scores: CellScores) -> list[Change | None]:
    """What the photo did to each caption of the primary model; empty where that is undefined."""
    primary = scores.primary
    if primary is None or scores.quantity(primary, CIDER).value is None:
        return []
    cider = scores.per_sample(primary, CIDER) - scores.per_sample(Cell(primary.model), CIDER)
    return [None if np.isnan(one) else Change(_outcome(one), one) for one in cider.tolist()]


def _outcome(change: float) -> Outcome:
    return "helped" if change > SMALLEST_CHANGE else "hurt" if change < -SMALLEST_CHANGE else "same"


def _method(total: int, outcomes: list[Outcome | None], scores: CellScores) -> str:
    method = (
        f"Drawn at random from the {counted(total, 'test photo')}, the same in every run and "
        "without regard to their scores."
    )
    if any(len(files) > 1 for files in scores.files.values()):
        method += " Where a cell has several sets of captions, these are its first."
    if not outcomes or scores.primary is None:
        return method
    return (
        f"{method} The photo helped or hurt where {model_label(scores.primary, scores.oracles)}'s "
        f"caption with it scores over {SMALLEST_CHANGE:g} CIDEr point more, or less, than the same "
        "model's with no photo. In the whole test set it helped "
        f"{counted(outcomes.count('helped'), 'caption')} and hurt {outcomes.count('hurt'):,}."
    )
