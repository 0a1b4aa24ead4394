"""`train` and `generate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import cutline
from cutline.cli import options


def train_command(
    corpus: options.Corpus,
    output: Annotated[Path, Option("--output", "-o", help="The model's folder.", metavar="MODEL")],
    model: Annotated[
        str,
        Option(
            help="tell-full, tell, tell-eg-sa, joganic, joganic-oracle, lstm-roberta, "
            "transformer-glove, or a model that the preset defines.",
            metavar="NAME",
        ),
    ],
    preset: options.Preset = "cpu",
    vision: Annotated[
        str | None,
        Option(
            help="none, or an image encoder of the preset: resnet (default), vit.", metavar="NAME"
        ),
    ] = None,
    images: options.Images = None,
    limit: options.Limit = None,
    seed: Annotated[int, Option(help="Sets the first weights and the batch order.")] = 0,
    device: options.Device = None,
) -> None:
    """Train one captioner."""
    folder = cutline.train(
        corpus,
        output,
        model=model,
        preset=preset,
        vision=vision,
        images=images,
        limit=limit,
        seed=seed,
        device=device,
    )
    print(folder)


def generate_command(
    model: Annotated[Path, Argument(help="A trained model's folder.", metavar="MODEL")],
    corpus: options.Corpus,
    output: Annotated[Path, Option("--output", "-o", help="A JSON Lines file.", metavar="FILE")],
    split: Annotated[str, Option(help="train, val or test.", metavar="NAME")] = "test",
    images: options.Images = None,
    limit: options.Limit = None,
    beams: Annotated[
        int | None, Option(help="Beam width; 1 is greedy. By default, the model's.", metavar="N")
    ] = None,
    factory: Annotated[
        str | None, Option(help="The module:factory that built the model, if any.", metavar="NAME")
    ] = None,
    device: options.Device = None,
) -> None:
    """Write a caption for each photo of a split."""
    file = cutline.generate(
        model,
        corpus,
        output,
        split=split,
        images=images,
        limit=limit,
        beams=beams,
        factory=factory,
        device=device,
    )
    print(file)
