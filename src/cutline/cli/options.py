"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

CORPUS_HELP = "A stored corpus, or a source that `import` reads."
Corpus = Annotated[Path, Argument(help=CORPUS_HELP, metavar="CORPUS")]
Images = Annotated[
    Path | None,
    Option(
        help="The folder that the source's image paths start from; for a dataset, also a tar file.",
        metavar="DIR",
    ),
]
Preset = Annotated[
    str,
    Option(help="demo, demo-full, cpu, goodnews, nytimes, or a TOML file.", metavar="NAME|FILE"),
]
Limit = Annotated[
    int | None, Option(help="Keep a seeded sample of at most N photos a split.", metavar="N")
]
Seeds = Annotated[int, Option(help="Train every model K times, and average.", metavar="K")]
Device = Annotated[
    str | None, Option(help="cpu, cuda, cuda:1 or mps. By default, the best here.", metavar="NAME")
]
