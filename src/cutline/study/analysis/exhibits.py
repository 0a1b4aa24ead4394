"""The tables and examples behind a result. Internal: only the views read them."""

from dataclasses import dataclass
from typing import Literal

from cutline.study.analysis.measures import Measure
from cutline.study.cells import Cell

Outcome = Literal["helped", "hurt", "same"]


@dataclass(frozen=True)
class Quantity:
    """A score, or a paired difference of two, in points."""

    value: float | None
    low: float | None
    high: float | None
    n: int
    p: float | None = None
    detectable: float | None = None


@dataclass(frozen=True)
class Column:
    measure: Measure
    suffix: str = ""
    """Ends the metric's name when the column holds differences."""


@dataclass(frozen=True)
class Line:
    cell: Cell
    label: str
    quantities: tuple[Quantity, ...]
    """One a column."""


@dataclass(frozen=True)
class Table:
    key: str
    """The `table` of its rows in `results.csv`."""
    title: str
    note: str
    columns: tuple[Column, ...]
    lines: tuple[Line, ...]
    is_figure: bool = False


@dataclass(frozen=True)
class Span:
    """A stretch of a caption: plain words, or one entity."""

    text: str
    label: str | None = None
    is_right: bool | None = None
    """None for plain words and in a reference."""
    is_in_context: bool = False


@dataclass(frozen=True)
class Caption:
    cell: Cell
    label: str
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Example:
    id: str
    headline: str
    context: str
    reference: tuple[Span, ...]
    captions: tuple[Caption, ...]
    outcome: Outcome | None
    """What the photo did to this caption's CIDEr; None in a study without a pair."""


@dataclass(frozen=True)
class Gallery:
    method: str
    examples: tuple[Example, ...]


@dataclass(frozen=True)
class Exhibits:
    summary: Table
    tables: tuple[Table, ...]
    gallery: Gallery
    uncertainty: str
    """What the intervals cover."""
