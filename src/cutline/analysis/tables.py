"""Filling a table's specification from the cells that were run."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from cutline.analysis import roles
from cutline.analysis.cell_scores import CellScores
from cutline.analysis.exhibits import Line, Table
from cutline.analysis.labels import cell_label, model_label
from cutline.analysis.measures import Measure
from cutline.analysis.result import Row
from cutline.conditions.registry import CONDITIONS
from cutline.runs.cells import Cell, Design, Provenance


@dataclass(frozen=True)
class Baseline:
    suffix: str
    """Ends the metric's name in `results.csv`."""
    title: str
    of: Callable[[Cell], Cell | None]


SAME_ENTITY = {
    "tell": "the same text with the same label",
    "text": "the same text",
    "lenient": "the same text, apart from letter case and accents",
}
SECOND_SEED = "second seed"
"""Among what a table needs: of the text-only twin."""
NO_PHOTO = Baseline("_gain", "Gain over no photo", roles.text_only_twin)
RIGHT_PHOTO = Baseline("_over_right_photo", "Change from the right photo", roles.with_right_photo)
COVER = Baseline("_over_cover", "Lead over covered people", roles.with_people_covered)
BLANK = Baseline("_over_blank", "Lead over Blank", partial(roles.control_of, "blank"))
BLIND = Baseline("_over_blind", "Lead over Blind", partial(roles.control_of, "blind"))
THE_FLOOR = Baseline("_over_floor", "Lead over the floor", roles.floor_under)


def first_system(cells: Sequence[Cell]) -> Baseline:
    title = f"Lead over {cells[0].model}"
    return Baseline("_over_baseline", title, partial(roles.in_first_system, cells))


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    key: str
    title: str
    note: str
    measures: tuple[Measure, ...]
    includes: Callable[[Cell], bool] = lambda cell: True
    """The cells that the table is about. Each brings its text-only twin."""
    beside: Collection[str] = ()
    """Conditions under which the same models and encoders are shown for comparison."""
    baselines: tuple[Baseline, ...] = (NO_PHOTO,)
    needs: tuple[str, ...] = ()
    """The conditions, any one of which gives it a line. "none" is the text-only twin."""


def conditions(*names: str) -> Callable[[Cell], bool]:
    return lambda cell: cell.condition in names


def fill(spec: TableSpec, scores: CellScores) -> Table:
    subjects = [cell for cell in scores.cells if spec.includes(cell)]
    shown = {roles.as_run(cell, name, scores.cells) for cell in subjects for name in spec.beside}
    shown.update(subjects)
    twins = {roles.text_only_twin(cell) for cell in shown if cell in scores.cells}
    cells = [cell for cell in scores.cells if cell in shown or cell in twins]
    baselines = (*spec.baselines, *[first_system(scores.cells)] * scores.design.is_outside)
    differences = tuple(
        Table(spec.key, baseline.title, "", spec.measures, lines, baseline.suffix)
        for baseline in baselines
        if (lines := tuple(_lines(cells, spec.measures, scores, baseline)))
    )
    lines = tuple(_lines(cells, spec.measures, scores, None))
    note = spec.note.replace("{same}", SAME_ENTITY[scores.design.scoring.matching])
    note += _on_training([line.cell for line in lines], scores.design)
    return Table(spec.key, spec.title, note, spec.measures, lines, differences=differences)


def _on_training(cells: Sequence[Cell], design: Design) -> str:
    """Whether the models that were tested on changed inputs were trained on them too."""
    changed = [cell for cell in cells if CONDITIONS[cell.condition].changes in ("text", "photo")]
    trained = {cell.train_condition == cell.condition for cell in changed}
    if not changed or design.is_outside:
        return ""
    if len(trained) > 1:
        return " Of the models that are tested on changed inputs, only some were trained on them."
    if trained.pop():
        return " A model that is tested on changed inputs was trained on them too."
    return " No model was trained on the changed inputs that it is tested on."


def rows_of(table: Table, provenance: Provenance, design: Design) -> Iterator[Row]:
    for line in table.lines:
        for measure, quantity in zip(table.columns, line.quantities, strict=True):
            if quantity is not None:
                yield Row(
                    table=table.key,
                    dataset=provenance.dataset,
                    model=line.cell.model,
                    vision=line.cell.vision,
                    condition=line.cell.condition,
                    subset=measure.subset,
                    metric=measure.metric + table.suffix,
                    value=quantity.value,
                    train_condition="" if design.is_outside else line.cell.train_condition,
                    low=quantity.low,
                    high=quantity.high,
                    p=quantity.p,
                    n=quantity.n,
                    seed_sd=quantity.seed_sd,
                    is_oracle=line.cell.model in provenance.oracles,
                )


def _lines(
    cells: Sequence[Cell],
    measures: Sequence[Measure],
    scores: CellScores,
    baseline: Baseline | None,
) -> Iterator[Line]:
    # With the findings' own cell, so that any other encoder than its own is named.
    peers = [*cells, scores.primary] if scores.primary else cells
    for cell in cells:
        others = [baseline.of(cell)] if baseline else []
        quantities = tuple(
            scores.quantity(cell, measure, *others)
            if all(scores.has(one, measure) for one in (cell, *others))
            else None
            for measure in measures
        )
        if any(quantities):
            yield Line(cell, model_label(cell, scores.oracles), cell_label(cell, peers), quantities)
