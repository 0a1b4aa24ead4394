"""The commands `import` and `stats`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

ImagesOption = Annotated[
    Path | None,
    typer.Option(
        "--images",
        metavar="DIR",
        help="The folder that image paths start from, if not the source's own.",
    ),
]


def import_command(
    source: Annotated[
        Path,
        typer.Argument(metavar="SOURCE", help="A JSON Lines, JSON, CSV, TSV or Parquet file."),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="CORPUS", help="A new or empty folder.")
    ],
    images: ImagesOption = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="jsonl, json, csv, tsv or parquet, if the file's name does not say.",
        ),
    ] = None,
    image_size: Annotated[
        int,
        typer.Option(metavar="PIXELS", help="Scale each photo's shorter side down to this."),
    ] = 256,
) -> None:
    """Store photos, captions and articles as a corpus."""
    from cutline.api.corpora import import_corpus
    from cutline.support.progress import notice

    summary = import_corpus(source, output, images=images, format=format, image_size=image_size)
    print(f"Imported {summary.name} into {summary.path}")
    _print_counts(summary.samples, {"articles": summary.articles}, summary.skipped)
    if summary.skipped:
        print(f"Every skipped record is listed in {summary.skipped_file}")
    for note in summary.notes:
        notice(note)


def stats_command(
    corpus: Annotated[
        Path, typer.Argument(metavar="CORPUS", help="A corpus, or a source that `import` reads.")
    ],
    images: ImagesOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count the samples, articles and images of a corpus."""
    from cutline.api.corpora import corpus_stats

    stats = corpus_stats(corpus, images=images)
    if as_json:
        print(json.dumps(asdict(stats), indent=2))
        return
    print(stats.name + (" (generated data)" if stats.is_generated else ""))
    totals = {"articles": stats.articles, "distinct images": stats.images}
    _print_counts(stats.samples, totals, stats.skipped)


def _print_counts(samples: dict[str, int], totals: dict[str, int], skipped: dict[str, int]) -> None:
    def group(title: str, parts: dict[str, int]) -> list[tuple[str, int]]:
        return [(title, sum(parts.values())), *((f"  {name}", n) for name, n in parts.items())]

    rows = [*group("samples", samples), *totals.items(), *group("skipped", skipped)]
    width = max(len(label) for label, _ in rows)
    for label, count in rows:
        print(f"  {label:<{width}} {count:>9,}")
