"""A table as a compact float, with its significant differences marked and its best in bold."""

import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from cutline.analysis.cells import FLOOR, Provenance
from cutline.analysis.measures import BUCKETS, METRIC_NAMES, capitalised, counted, points
from cutline.analysis.result import Line, Quantity, Table
from cutline.metrics.names import FURTHER_METRICS
from cutline.report.latex import MARKS, NEEDS_BOOKTABS, commented, prose, typesettable, width
from cutline.report.latex_grid import (
    COLUMN_WIDTH,
    NARROW_STUBS,
    TEXT_HEIGHT,
    TEXT_WIDTH,
    Entry,
    Grid,
    Row,
    altered_names,
)

# Captions, and the floats that carry them.

GENERATED = "Generated data, not real news."
CAPTION_SIZE, CAPTION_LEADING = 11, 13.6  # ACL's are smaller, and LaTeX's own are these
LONGEST_WORD = 60


def caption(sentences: Iterable[str], provenance: Provenance) -> str:
    """Plain text, ending in what no float may be shown without."""
    tested = counted(provenance.samples.get("test", 0), "test photo")
    endings = (
        (f"Data: {shortened(provenance.dataset)}, {tested}.", True),
        (f"Cross-validated in {provenance.folds} folds.", provenance.folds),
        ("A limited run.", provenance.limit is not None),
        ("An unfinished study.", provenance.missing),
        (GENERATED, provenance.is_generated),
    )
    whole = " ".join([*sentences, *(text for text, applies in endings if applies)])
    return " ".join(map(shortened, typesettable(whole).split()))


def shortened(name: str) -> str:
    name, half = name.strip(), LONGEST_WORD // 2
    return name if len(name) <= LONGEST_WORD + 1 else f"{name[:half]}…{name[-half:]}"


def room_above(text: str, measure: float) -> float:
    """The height that a page has left beside this caption."""
    lines = math.ceil(1.1 * width(text, CAPTION_SIZE) / measure) + 2  # with its number and skip
    return TEXT_HEIGHT - CAPTION_LEADING * lines


def floats(kind: str, label: str, bodies: Sequence[str], text: str) -> str:
    """A float for each body, with the whole caption, since they may land pages apart."""
    lines = []
    for number, body in enumerate(bodies, 1):
        part = f" Part {number} of {len(bodies)}." * (len(bodies) > 1)
        lines += [
            rf"\begin{{{kind}}}[tp]",
            r"\centering",
            body,
            rf"\caption{{{prose(text)}{part}}}",
            rf"\label{{{label}{f'-{number}' * (number > 1)}}}",
            rf"\end{{{kind}}}",
        ]
    return "\n".join([*lines, ""])


LEVEL = 0.05
HIGHER_IS_BETTER = {*METRIC_NAMES, *FURTHER_METRICS, "place_recall"}
COUNTS = {"errors", "empty_replies", "cut_off_replies", "refusals"}
MARK_OF = {
    "": "∗",
    "_gain": "∗",
    "_over_right_photo": "†",
    "_over_floor": "‡",
    "_over_baseline": "§",
    "_over_cover": "¶",
    "_over_blank": "⋄",
    "_over_blind": "∙",
}
"""By the suffix of a table of differences."""
UNTESTED = "?"


def table_float(stem: str, table: Table, provenance: Provenance, keys: Collection[str]) -> str:
    """`keys` are those of the run's tables, to which its note may refer."""
    tests = _tests(table)
    best = [_best(table, column, provenance.oracles) for column in range(len(table.columns))]
    rows = [
        Row(line.model, line.label, list(_entries(table, line, tests, best)))
        for line in table.lines
    ]
    legend = _legend(table, tests, rows, provenance)
    title = ". ".join(map(shortened, table.title.split(". ")))
    text = caption([f"{title}.", table.note, *legend], provenance)
    header = [capitalised(measure.name) for measure in table.columns]
    grid, narrow = Grid(header, rows), Grid(header, rows, NARROW_STUBS)
    if narrow.width <= TEXT_WIDTH < grid.width:  # wrapped names read better than a split table
        grid = narrow
    kind, room = ("table", COLUMN_WIDTH) if grid.width <= COLUMN_WIDTH else ("table*", TEXT_WIDTH)
    boxes = grid.boxes(room, room_above(text, room))
    label = f"tab:cutline-{stem.removeprefix('table_')}"
    comments = commented([NEEDS_BOOKTABS, *altered_names(rows)])
    note = prose(table.note)
    body = floats(kind, label, boxes, text).replace(note, _cross_referenced(note, keys))
    return "\n".join([*comments, body])


def _cross_referenced(note: str, keys: Collection[str]) -> str:
    """Another paper numbers its tables otherwise."""
    return re.sub(
        r"Table (\d+)",
        lambda found: rf"Table~\ref{{tab:cutline-{found[1]}}}" if found[1] in keys else found[0],
        note,
    )


def _is_difference(table: Table) -> bool:
    return bool(table.suffix) or any(one.p is not None for one in _quantities(table))


def _quantities(table: Table) -> list[Quantity]:
    return [one for line in table.lines for one in line.quantities if one]


def _tests(table: Table) -> dict[str, Table]:
    """By mark, the parts that have paired tests."""
    return {
        MARK_OF[part.suffix]: part
        for part in table.parts
        if any(one.p is not None or part.suffix for one in _quantities(part))
    }


def _best(table: Table, column: int, oracles: Collection[str]) -> list[Line]:
    """The lines that tie for the highest value as printed, unless all do."""
    measure = table.columns[column]
    # Each model's buckets hold other photos, so their values do not compete.
    if measure.metric not in HIGHER_IS_BETTER or measure.subset.startswith(BUCKETS):
        return []
    values = {
        line: quantity.value
        for line in table.lines
        if (quantity := line.quantities[column]) and quantity.value is not None
        if line.cell.model not in oracles
    }
    top = points(max(values.values(), default=None))
    best = [line for line, value in values.items() if points(value) == top]
    return [] if len(best) == len(values) or _is_difference(table) else best


def _entries(
    table: Table, line: Line, tests: dict[str, Table], best: list[list[Line]]
) -> Iterator[Entry]:
    signed = _is_difference(table)
    marked = dict.fromkeys(
        (UNTESTED if one.p is None else mark, measure)
        for mark, part in tests.items()
        for tested in part.lines
        if tested.cell == line.cell and (part is not table or tested is line)
        for measure, one in zip(part.columns, tested.quantities, strict=True)
        if one and one.value is not None and (one.p is None or one.p < LEVEL)
    )
    for measure, one, winners in zip(table.columns, line.quantities, best, strict=True):
        if one is None:
            yield Entry()
        elif measure.metric in COUNTS:
            yield Entry((f"{one.value:,.0f}",))
        else:
            # Where a table mixes them, a share or a score has no sign.
            is_signed = signed and (bool(table.suffix) or one.p is not None)
            lines = [points(one.value, signed=is_signed)]
            if signed and one.low is not None:
                low, high = (points(x, signed=is_signed).lstrip("+") for x in (one.low, one.high))
                lines.append(f"({low}, {high})")
            marks = tuple(MARKS.get(mark, mark) for mark, tested in marked if tested == measure)
            yield Entry(tuple(lines), marks, line in winners)


def _legend(
    table: Table, tests: dict[str, Table], rows: list[Row], provenance: Provenance
) -> Iterator[str]:
    entries = [entry for row in rows for entry in row.entries]
    if any(one.seed_sd is not None for one in _quantities(table)):
        yield "Values are means over seeds."
    if any(len(entry.lines) > 1 for entry in entries):
        yield "In brackets: the 95% interval."
    if any(entry.is_bold for entry in entries):
        has_oracle = any(line.cell.model in provenance.oracles for line in table.lines)
        yield f"Bold: the highest in its column{', oracles aside' * has_oracle}."
    if tests:
        against = "; ".join(
            f"{mark} differs from {_baseline(table, part)}" for mark, part in tests.items()
        )
        yield (
            f"By a paired bootstrap (p < {LEVEL}, up or down, uncorrected for multiple "
            f"comparisons), {against}."
        )
    if any(UNTESTED in entry.marks for entry in entries):
        yield f"A value marked “{UNTESTED}” has too few articles for a test."


def _baseline(table: Table, part: Table) -> str:
    """Of "Gain over no photo", the last two words, and then its note."""
    if part is table:
        return "zero"
    name = shortened(re.sub(r"^.*? (over|from) ", "", part.title))
    is_own = part.suffix not in ("_over_floor", "_over_baseline")
    models = {line.cell.model for line in table.lines} - {FLOOR}
    note = f" ({part.note[:1].lower()}{part.note[1:-1]})" * bool(part.note)
    return name + " in the same model" * (is_own and len(models) > 1) + note
