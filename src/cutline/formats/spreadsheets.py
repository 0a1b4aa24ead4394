"""CSV that keeps users' text as text in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Sequence

FORMULA_STARTS = ("=", "+", "-", "@")


def csv_text(header: Sequence[str], rows: Iterable[Iterable[object]], newline: str = "\n") -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=newline)
    writer.writerow(header)
    writer.writerows(map(inert, row) for row in rows)
    return text.getvalue()


def inert(value: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value


def as_typed(cell: str) -> str:
    """Without the apostrophe that `inert` added."""
    return cell[1:] if inert(cell[1:]) == cell else cell
