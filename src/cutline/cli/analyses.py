"""`analyse`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cutline
from cutline.cli import options, scores
from cutline.cli.studies import show
from cutline.support.calling import passed_on

SYSTEM = (
    "A system's captions with the right photo; NAME:none with no photo; NAME:CONDITION under a "
    "probe. Repeat it. The first NAME is the baseline, and a cell named again gains a seed."
)


def analyse_command(
    corpus: options.Corpus,
    output: Annotated[Path, options.output("RUN", "The folder for the report.")],
    systems: Annotated[list[str], Option("--system", help=SYSTEM, metavar="NAME[:CONDITION]=FILE")],
    images: options.Images = None,
    split: Annotated[str, Option(help="train, val, test or all.", metavar="NAME")] = "test",
    limit: options.Limit = None,
    common: Annotated[
        bool, Option("--common", help="Keep only the photos that every file captions.")
    ] = False,
    no_people: Annotated[
        bool, Option("--no-people", help="Run no detector, and leave out the tables on people.")
    ] = False,
    metrics: scores.Metrics = None,
    matching: Annotated[
        str | None, Option(help="How entities match: tell, text or lenient.", metavar="NAME")
    ] = None,
    clip_model: scores.ClipModel = None,
    tagger: Annotated[
        str | None, Option(help="A spaCy or Hugging Face model.", metavar="NAME")
    ] = None,
    preset: options.UsualPreset = None,
    device: options.Device = None,
) -> None:
    """Write the whole report for captions made anywhere, with no training."""
    show(passed_on(cutline.analyse, locals(), people=not no_people), output)
