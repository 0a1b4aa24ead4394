"""`probe`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import cutline
from cutline.cli import options
from cutline.cli.studies import OUTPUT, show
from cutline.support.calling import passed_on


def probe_command(
    model: options.Model,
    corpus: options.Corpus,
    output: Annotated[Path, OUTPUT],
    images: options.Images = None,
    limit: options.Limit = None,
    condition: Annotated[
        list[str] | None,
        Option(
            help="Run only this probe, such as incongruent or your own. May be repeated.",
            metavar=options.OWN,
        ),
    ] = None,
    selector: options.Selector = None,
    shuffles: Annotated[int, Option(help="How many wrong photos each gets.", metavar="N")] = 3,
    baseline: Annotated[
        str, Option(help="What stands for no photo.", metavar="blank|none")
    ] = "blank",
    likelihood_only: Annotated[
        bool, Option("--likelihood-only", help="Score the true captions, and write none. Faster.")
    ] = False,
    preset: options.Preset = "cpu",
    prompt: options.Prompt = None,
    context_tokens: options.ContextTokens = None,
    max_tokens: options.MaxTokens = None,
    concurrency: options.Concurrency = None,
    factory: options.Factory = None,
    device: options.Device = None,
) -> None:
    """Measure how much any captioner relies on the photo, with no retraining."""
    show(passed_on(cutline.probe, locals(), conditions=condition), output)
