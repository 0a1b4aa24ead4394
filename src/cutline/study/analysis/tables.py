"""Filling a table's specification from the cells that were run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from cutline.study.analysis.exhibits import Column, Line, Quantity, Table
from cutline.study.analysis.measures import Measure
from cutline.study.analysis.roles import label
from cutline.study.analysis.scores import Scores
from cutline.study.cells import Cell
from cutline.study.result import Row


@dataclass(frozen=True)
class Baseline:
    suffix: str
    """Ends the metric's name in `results.csv`."""
    of: Callable[[Cell], Cell | None]


@dataclass(frozen=True, kw_only=True)
class TableSpec:
    key: str
    title: str
    note: str
    measures: tuple[Measure, ...]
    includes: Callable[[Cell], bool] = lambda cell: True
    """The cells that the table is about. Without any, there is no table."""
    beside: Callable[[Cell], bool] = lambda cell: False
    """Cells of the same models, shown for comparison."""
    baseline: Baseline | None = None
    """Makes it a table of paired differences, for the cells whose baseline was run."""
    is_figure: bool = False


def fill(spec: TableSpec, scores: Scores) -> Table:
    subjects = [cell for cell in scores.cells if spec.includes(cell)]
    models = {cell.model for cell in subjects}
    lines = tuple(
        Line(cell, label(cell, scores.cells), quantities)
        for cell in scores.cells
        if cell in subjects or (cell.model in models and spec.beside(cell))
        if (quantities := _quantities(spec, cell, scores))
    )
    suffix = spec.baseline.suffix if spec.baseline else ""
    columns = tuple(Column(measure, suffix) for measure in spec.measures)
    return Table(spec.key, spec.title, spec.note, columns, lines, spec.is_figure)


def rows_of(table: Table, dataset: str) -> Iterator[Row]:
    for line in table.lines:
        for column, quantity in zip(table.columns, line.quantities, strict=True):
            yield Row(
                table=table.key,
                dataset=dataset,
                model=line.cell.model,
                vision=line.cell.vision,
                condition=line.cell.condition,
                subset=column.measure.subset,
                metric=column.measure.metric + column.suffix,
                value=quantity.value,
                train_condition=line.cell.train_condition,
                low=quantity.low,
                high=quantity.high,
                p=quantity.p,
                n=quantity.n,
            )


def _quantities(spec: TableSpec, cell: Cell, scores: Scores) -> tuple[Quantity, ...]:
    if spec.baseline is None:
        return tuple(scores.estimate(cell, measure) for measure in spec.measures)
    baseline = spec.baseline.of(cell)
    if baseline is None or baseline not in scores.cells:
        return ()
    return tuple(scores.difference(cell, baseline, measure) for measure in spec.measures)
