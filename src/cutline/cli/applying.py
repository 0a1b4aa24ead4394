"""The command `apply`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import cutline
from cutline.support.errors import CutlineError
from cutline.support.printable import one_line


def apply_command(
    sheet: Annotated[
        Path, Argument(help="A review sheet, with yes under `approved`.", metavar="SHEET")
    ],
    images: Annotated[
        Path | None, Option(help="The photos' folder. By default, the sheet's.", metavar="DIR")
    ] = None,
    sidecar: Annotated[
        bool, Option("--sidecar", help="Write .xmp files, and leave the photos as they are.")
    ] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Show each change, and make none.")] = False,
    undo: Annotated[bool, Option("--undo", help="Restore the approved rows' files.")] = False,
) -> None:
    """Write a review sheet's approved captions into their photos. Exits 1 if any is left out."""
    result = cutline.apply(sheet, images=images, sidecar=sidecar, dry_run=dry_run, undo=undo)
    for one in result.photos:
        if one.error:
            print(f"cutline: {one_line(one.error)}", file=sys.stderr)
        elif one.status in ("written", "restored") or one.notes:
            names = [file.name for file in one.files]
            has_sidecar = any(name.lower().endswith(".xmp") for name in names)
            print(one_line(one.photo + f" (in {' and '.join(names)})" * has_sidecar))
            for field, old, new in one.changes if dry_run else ():
                print(one_line(f"  {field}: {old or '(empty)'} -> {new or '(empty)'}"))
            for note in one.notes:
                print(one_line(f"  {note}."))
    print(result.summary)
    if not result.ok:
        raise Exit(CutlineError.exit_code)
