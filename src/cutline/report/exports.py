"""Each table as a CSV and a LaTeX file, in the shape that the report shows."""

from collections.abc import Iterator
from itertools import groupby

from cutline.analysis.exhibits import Line, Quantity, Table
from cutline.analysis.result import StudyResult
from cutline.analysis.wording import capitalised, interval, points
from cutline.report.latex import booktabs
from cutline.report.preamble import caveats, scope
from cutline.report.spreadsheet import as_csv
from cutline.runs.cells import Provenance

CELL_FIELDS = ("model", "vision", "train_condition", "condition")
QUANTITY_FIELDS = ("value", "low", "high", "p", "n", "seed_sd")


def export_tables(result: StudyResult) -> Iterator[tuple[str, str]]:
    """File names with their text."""
    last = {table.key: table for table in result._exhibits.tables}
    for table in result._exhibits.tables:
        name = table.key if table is last[table.key] else table.columns[0].metric
        for part in table.parts:
            stem = f"table_{name}{part.suffix}"
            title = table.title if part is table else f"{table.title}. {part.title}"
            about = [f"{title}.", table.note, result._exhibits.uncertainty]
            yield f"{stem}.csv", _csv(part, result.provenance)
            yield f"{stem}.tex", _latex(part, about, result.provenance)


def _csv(table: Table, provenance: Provenance) -> str:
    header = [*CELL_FIELDS]
    for measure in table.columns:
        name = f"{measure.subset}.{measure.metric}{table.suffix}".removeprefix("all.")
        header += [f"{name}.{field}".removesuffix(".value") for field in QUANTITY_FIELDS]
    rows = (
        [
            *(getattr(line.cell, field) for field in CELL_FIELDS),
            *(getattr(one, field, None) for one in line.quantities for field in QUANTITY_FIELDS),
            line.cell.model in provenance.oracles,
        ]
        for line in table.lines
    )
    return as_csv([*header, "is_oracle"], rows, provenance)


def _latex(table: Table, about: list[str], provenance: Provenance) -> str:
    def figure(quantity: Quantity | None) -> str:
        if quantity is None:
            return ""
        signed = bool(table.suffix)
        spread = "" if quantity.seed_sd is None else f" ± {points(quantity.seed_sd)}"
        bounds = interval(quantity, signed=signed)
        return points(quantity.value, signed=signed) + spread + f" ({bounds})" * bool(bounds)

    def row(line: Line) -> list[str]:
        return [line.model, line.label, *map(figure, line.quantities)]

    return booktabs(
        ["Model", "Input", *(capitalised(measure.name) for measure in table.columns)],
        [list(map(row, lines)) for _, lines in groupby(table.lines, lambda line: line.model)],
        align="ll" + "r" * len(table.columns),
        comments=[
            f"{scope(provenance)}.",
            *caveats(provenance),
            *about,
            "After a value: its standard deviation between seeds, if several, and its interval.",
        ],
    )
