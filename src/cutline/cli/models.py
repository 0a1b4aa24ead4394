"""`train` and `generate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutline
from cutline.cli import options
from cutline.support.calling import passed_on

FAMILY = (
    "tell-full, tell, tell-eg-sa, joganic, joganic-oracle, lstm-roberta, transformer-glove, or a "
    "model that the preset defines."
)
PRESET = f"{options.PRESETS} By default the dataset's own, or else cpu."
VISION = "none, or an image encoder of the preset: resnet (default), vit."
PHOTOS = "A folder of photos, a stored corpus, or a source that `import` reads."
SPLIT = (
    "train, val, test, all, or new: the photos with no caption. The default is all for a folder, "
    "new for a review sheet or a source without captions, and otherwise test."
)


def train_command(
    corpus: options.Corpus,
    output: Annotated[Path, options.output("MODEL", "The model's folder.")],
    model: Annotated[str, Option(help=FAMILY, metavar="NAME")],
    preset: Annotated[str | None, Option(help=PRESET, metavar="NAME|FILE")] = None,
    vision: Annotated[str | None, Option(help=VISION, metavar="NAME")] = None,
    images: options.Images = None,
    limit: options.Limit = None,
    seed: Annotated[int, Option(help="Sets the first weights and the batch order.")] = 0,
    device: options.Device = None,
    max_hours: options.MaxHours = None,
    trackers: options.Trackers = None,
) -> None:
    """Train one captioner."""
    print(passed_on(cutline.train, locals()))


def generate_command(
    model: options.Model,
    corpus: Annotated[Path, Argument(help=PHOTOS, metavar="CORPUS")],
    output: Annotated[Path, options.output("FILE", "JSON Lines, or .csv for review.")],
    split: Annotated[str | None, Option(help=SPLIT, metavar="NAME")] = None,
    images: options.Images = None,
    articles: options.Articles = None,
    style: options.Style = None,
    limit: options.Limit = None,
    beams: Annotated[
        int | None, Option(help="Beam width; 1 is greedy. By default, the model's.", metavar="N")
    ] = None,
    prompt: options.Prompt = None,
    selector: options.Selector = None,
    context_tokens: options.ContextTokens = None,
    max_tokens: options.MaxTokens = None,
    concurrency: options.Concurrency = None,
    factory: options.Factory = None,
    device: options.Device = None,
) -> None:
    """Write a caption for each photo of a folder or a split."""
    print(passed_on(cutline.generate, locals()))
