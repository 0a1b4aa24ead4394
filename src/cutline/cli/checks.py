"""The command `check`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import cutline
from cutline.cli import options

FOUND_ERRORS = 4


def check_command(
    source: Annotated[
        Path,
        Argument(
            help="A photo, a folder of photos, a table, a corpus or a review sheet.",
            metavar="SOURCE",
        ),
    ],
    articles: Annotated[
        Path | None,
        Option(help="The photos' stories: a folder, a table, or one story's file.", metavar="DIR"),
    ] = None,
    images: options.Images = None,
    style: Annotated[
        str | None, Option(help="Also note breaches of a house style.", metavar="ap|plain|FILE")
    ] = None,
    caption: Annotated[
        str | None, Option(help="Check this in place of one photo's own caption.", metavar="TEXT")
    ] = None,
    errors_only: Annotated[bool, Option("--errors-only", help="Only count the notes.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Check finished captions against their stories and facts. Exits 4 on an error."""
    from cutline.report.problems import render_problems

    result = cutline.check(source, articles=articles, images=images, style=style, caption=caption)
    if as_json:
        print(json.dumps(asdict(result), indent=2))
    else:
        print(render_problems(result, has_notes=not errors_only))
    if not result.ok:
        raise Exit(FOUND_ERRORS)
