"""Each sample's captions and scores, as CSV or JSON Lines."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cutline.report.formulas import csv_text
from cutline.report.score_formats import FORMAT_VERSION
from cutline.scoring.evaluation import System
from cutline.support.errors import InputError
from cutline.support.files import write_text


def check_target(path: Path, inputs: Sequence[Path]) -> None:
    if path.suffix.lower() not in (".csv", ".jsonl") or path.is_dir():
        raise InputError(f"--per-sample is {path}. Name a file that ends in .csv or .jsonl.")
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is being scored, and would be lost. Change --per-sample.")


def write_sample_scores(path: Path, system: System, signature: str) -> None:
    records = _records(system, signature)
    if path.suffix.lower() == ".jsonl":
        write_text(path, "".join(json.dumps(one, ensure_ascii=False) + "\n" for one in records))
        return
    width = max(len(item.references) for item in system.items)
    columns = ["reference", *(f"reference_{number}" for number in range(2, width + 1))]
    rows = [record | dict(zip(columns, record["reference"], strict=False)) for record in records]
    header = ["id", "article_id", "image", *columns, "generation", *system.metrics]
    header += ["signature", "format_version"]
    write_text(path, csv_text(header, (map(row.get, header) for row in rows)))


def _records(system: System, signature: str) -> Iterator[dict[str, Any]]:
    values = {name: run.per_sample().tolist() for name, run in system.statistics.items()}
    for at, item in enumerate(system.items):
        yield {
            "id": item.id,
            "article_id": item.article_id,
            "image": item.image,
            "reference": item.references,
            "generation": item.generation,
            **dict.fromkeys(system.metrics),
            **{name: each[at] for name, each in values.items() if not math.isnan(each[at])},
            "signature": signature,
            "format_version": FORMAT_VERSION,
        }
