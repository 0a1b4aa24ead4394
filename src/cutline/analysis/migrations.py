"""The result of a run that stored none, from its `results.csv` and `run.json`."""

import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from cutline.analysis import result_files, run_folder
from cutline.analysis.cells import Cell, Provenance
from cutline.analysis.labels import cell_label, model_label
from cutline.analysis.measures import Measure
from cutline.analysis.result import Exhibits, Gallery, Line, Quantity, Row, StudyResult, Table
from cutline.analysis.result_files import REWRITE, Versioned, damaged, require_known
from cutline.analysis.table_specs import SUMMARY
from cutline.core.errors import InputError
from cutline.core.progress import notice
from cutline.formats.spreadsheets import inert

ABSENT = (
    f"This run has no {run_folder.RESULT}, as an earlier cutline wrote none. "
    "Its rows and provenance "
    "are loaded, but its findings, gallery, loss curves and notes on failed replies are only in "
    "report.html. To load those too, run its command again: nothing is retrained."
)
_MAY_BE_UNDEFINED = ("value", "low", "high", "p", "seed_sd")


def rebuild_result(run: run_folder.RunFolder) -> StudyResult:
    provenance = _provenance(run.path / run_folder.CONFIGURATION)
    rows = tuple(_rows(run.path / run_folder.ROWS))
    if not rows:
        raise InputError.at(run.path / run_folder.ROWS, None, f"it holds no figures. {REWRITE}")
    missing = tuple(path.stem for path in run.unwritten("generations"))
    notice(ABSENT)
    return StudyResult(
        findings=(),
        rows=rows,
        provenance=replace(provenance, notes=(*provenance.notes, ABSENT), missing=missing),
        _exhibits=Exhibits(None, _summary(rows, provenance), (), Gallery("", ()), ""),
    )


def _provenance(file: Path) -> Provenance:
    content = file.read_bytes()
    try:
        require_known(file, Versioned.model_validate_json(content), run_folder.FORMAT_VERSION)
        return TypeAdapter(Provenance).validate_json(content)
    except ValidationError as error:
        raise damaged(file, None, error) from None


def _rows(file: Path) -> Iterator[Row]:
    adapter = TypeAdapter(Row)
    try:
        lines = csv.DictReader(io.StringIO(file.read_bytes().decode("utf-8-sig"), newline=""))
        for line in lines:
            require_known(file, Versioned.model_validate(line), result_files.FORMAT_VERSION)
            yield adapter.validate_python({name: _value(name, line[name]) for name in line if name})
    except ValidationError as error:
        raise damaged(file, lines.line_num, error) from None
    except (UnicodeError, csv.Error):
        raise InputError.at(file, None, f"it is no longer UTF-8 CSV. {REWRITE}") from None


def _value(column: str, written: str | None) -> str | None:
    if not written:
        return None if column in _MAY_BE_UNDEFINED else written
    return written[1:] if inert(written[1:]) == written else written


def _summary(rows: Sequence[Row], provenance: Provenance) -> Table:
    found: dict[Cell, dict[Measure, Quantity]] = {}
    for row in rows:
        cell = Cell(row.model, row.vision, row.train_condition, row.condition)
        measure = Measure(row.metric, row.subset)
        if measure in SUMMARY.measures and SUMMARY.includes(cell):
            quantity = Quantity(row.value, row.low, row.high, row.n, seed_sd=row.seed_sd)
            found.setdefault(cell, {})[measure] = quantity
    lines = tuple(
        Line(
            cell,
            model_label(cell, provenance.oracles),
            cell_label(cell, found),
            tuple(map(quantities.get, SUMMARY.measures)),
        )
        for cell, quantities in found.items()
    )
    return Table(SUMMARY.key, SUMMARY.title, SUMMARY.note, SUMMARY.measures, lines)
