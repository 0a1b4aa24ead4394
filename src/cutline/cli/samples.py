"""`export`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

import cutline
from cutline.cli import options
from cutline.support.calling import passed_on
from cutline.support.printable import printable

CONDITION = "Such as incongruent, em or your own. none leaves the photos out."


def export_command(
    corpus: options.Corpus,
    output: Annotated[Path, options.output("DIR", "A new folder.")],
    condition: Annotated[str, Option(help=CONDITION, metavar=options.OWN)] = "original",
    split: Annotated[str, Option(help="train, val or test.", metavar="NAME")] = "test",
    preset: options.UsualPreset = None,
    mask: Annotated[str, Option(help="What a masked word becomes.", metavar="TEXT")] = "<mask>",
    images: options.Images = None,
    limit: options.Limit = None,
    seed: Annotated[int, Option(help="Sets who gets which wrong photo.", metavar="N")] = 0,
    captions: Annotated[
        bool, Option("--captions", help="Add the true captions, for training.")
    ] = False,
) -> None:
    """Write a model's inputs under any condition as photos and JSON Lines."""
    print(printable(f"The inputs are in {passed_on(cutline.export_inputs, locals())}."))
    if split != "train":
        words = ["cutline", "analyse", corpus, "-o", "RUN", "--system"]
        if condition != "original":
            words += ["NAME=CAPTIONS_OF_THE_ORIGINAL", "--system"]
        words.append("NAME=FILE" if condition == "original" else f"NAME:{condition}=FILE")
        same = {"--images": images, "--limit": limit, "--preset": preset}
        same["--split"] = split != "test" and split
        words += [word for flag, value in same.items() if value for word in (flag, value)]
        print("Write a FILE with an `id` and a `generation` on each line, and come back with:")
        print(printable(shlex.join(map(str, words))))
