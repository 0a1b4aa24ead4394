"""The paper's own figures, to be shown beside a run's on the same corpus."""

import math
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from importlib.resources import files

from cutline.analysis.exhibits import Table
from cutline.analysis.measures import Measure
from cutline.analysis.roles import usual_training
from cutline.runs.cells import Cell


@dataclass(frozen=True)
class Published:
    citation: str
    dataset: str
    values: Mapping[tuple[str, ...], Decimal]
    """As printed, by model, vision, condition, subset and metric. The paper's tables agree."""

    def beside(self, table: Table, cell: Cell, measure: Measure) -> Decimal | None:
        if cell.model and cell.train_condition != usual_training(cell.condition):
            return None
        names = (cell.model, cell.vision, cell.condition)
        return self.values.get((*names, measure.subset, measure.metric + table.suffix))


def published_for(dataset: str) -> Published | None:
    """None unless the corpus has the name of one of the paper's."""
    text = (files("cutline.report") / "published.toml").read_text("utf-8")
    paper = tomllib.loads(text, parse_float=Decimal)
    for name, tables in paper["datasets"].items():
        if name.lower() == dataset.lower():
            values = {
                (*line[:3], *f"all.{column}".split(".")[-2:]): Decimal(value)
                for number, lines in tables.items()
                for line in lines
                for column, value in zip(paper["columns"][number], line[3:], strict=True)
                if not math.isnan(value)
            }
            return Published(paper["citation"], name, values)
    return None
