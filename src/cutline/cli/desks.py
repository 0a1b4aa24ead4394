"""The command `desk`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutline
from cutline.cli import options
from cutline.cli.captions import MODEL
from cutline.support.calling import passed_on


def desk_command(
    folder: Annotated[Path | None, Argument(help="The photos.", metavar="FOLDER")] = None,
    articles: options.Articles = None,
    model: Annotated[str | None, Option("--model", help=MODEL, metavar="MODEL")] = None,
    style: options.Style = None,
    device: options.Device = None,
    sidecar: Annotated[
        bool, Option("--sidecar", help="Write .xmp files, and leave the photos alone.")
    ] = False,
    demo: Annotated[bool, Option("--demo", help="Try it on generated photos.")] = False,
    port: Annotated[int, Option(help="By default, any free one.", metavar="N")] = 0,
    browser: Annotated[bool, Option(help="Open the page, as well as print its address.")] = True,
) -> None:
    """Review, approve and write a folder's captions, on a local page."""
    passed_on(cutline.open_desk, locals())
