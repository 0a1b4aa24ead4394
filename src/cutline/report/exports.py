"""Each table as a CSV and a LaTeX file, in the shape that the report shows."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from cutline.analysis.cells import Provenance
from cutline.analysis.measures import capitalised, interval, points
from cutline.analysis.result import Quantity, StudyResult, Table
from cutline.analysis.result_files import as_csv
from cutline.report.latex import NEEDS_BOOKTABS, commented
from cutline.report.latex_grid import TEXT_HEIGHT, TEXT_WIDTH, Entry, Grid, Row, altered_names
from cutline.report.preamble import caveats, scope

CELL_FIELDS = ("model", "vision", "train_condition", "condition")
QUANTITY_FIELDS = ("value", "low", "high", "p", "n", "seed_sd")


def export_tables(result: StudyResult) -> Iterator[tuple[str, str]]:
    """File names with their text."""
    knows_training = any(row.train_condition for row in result.rows)
    for stem, table in named_parts(result._exhibits.tables):
        about = [f"{table.title}.", table.note, result._exhibits.uncertainty]
        yield f"{stem}.csv", _csv(table, result.provenance, knows_training)
        yield f"{stem}.tex", _latex(table, about, result.provenance)


def named_parts(tables: Sequence[Table]) -> Iterator[tuple[str, Table]]:
    """Each table and its differences, titled to stand alone, with the stem of its files."""
    last = {table.key: table for table in tables}
    for table in tables:
        name = table.key if table is last[table.key] else table.columns[0].metric
        yield f"table_{name}{table.suffix}", table
        for part in table.differences:
            note = f"{table.note} {part.note}".strip()
            titled = replace(part, title=f"{table.title}. {part.title}", note=note)
            yield f"table_{name}{part.suffix}", titled


def _csv(table: Table, provenance: Provenance, knows_training: bool) -> str:
    header = [*CELL_FIELDS]
    for measure in table.columns:
        name = f"{measure.subset}.{measure.metric}{table.suffix}".removeprefix("all.")
        header += [f"{name}.{field}".removesuffix(".value") for field in QUANTITY_FIELDS]
    rows = (
        [
            line.cell.model,
            line.cell.vision,
            line.cell.train_condition * knows_training,
            line.cell.condition,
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
        signed = bool(table.suffix) or table.key.startswith("log_prob")
        spread = "" if quantity.seed_sd is None else f" ± {points(quantity.seed_sd)}"
        bounds = interval(quantity, signed=signed)
        return points(quantity.value, signed=signed) + spread + f" ({bounds})" * bool(bounds)

    rows = [
        Row(line.model, line.label, [Entry((figure(one),)) for one in line.quantities])
        for line in table.lines
    ]
    header = [capitalised(measure.name) for measure in table.columns]
    comments = [
        NEEDS_BOOKTABS,
        f"{scope(provenance)}.",
        *caveats(provenance),
        *about,
        "After a value: its standard deviation between seeds, if several, and its interval.",
        *altered_names(rows),
    ]
    # The document's font is unknown, and LaTeX's own is wider than Times.
    boxes = Grid(header, rows).boxes(0.92 * TEXT_WIDTH, 0.8 * TEXT_HEIGHT)
    return "\n".join([*commented(comments), "\n\\par\\medskip\n".join(boxes), ""])
