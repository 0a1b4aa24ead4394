"""A result on standard output: the findings, then the scores."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from cutline.report.preamble import caveats, scope
from cutline.study.analysis.exhibits import Table
from cutline.study.analysis.wording import capitalised, interval, points
from cutline.study.result import StudyResult

WIDTH = 80
VERDICT_STYLES = {"helps": "bold blue", "harms": "bold red"}


def print_study(result: StudyResult) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    console.width = min(console.width, WIDTH)

    def say(text: str = "", style: str = "", indent: int = 0) -> None:
        for line in Text(text, style).wrap(console, console.width - indent):
            line.rstrip()
            console.print(Text(" " * indent) + line)

    say(scope(result.provenance), "bold")
    for caveat in caveats(result.provenance):
        say(caveat, "yellow")
    for finding in result.findings:
        say()
        say(finding.question, "bold")
        say(finding.answer, VERDICT_STYLES.get(finding.verdict, "bold"), indent=2)
        say(finding.sentence, indent=2)
    exhibits = result._exhibits
    console.print(Padding(_grid(exhibits.summary, with_intervals=True), (1, 0), expand=False))
    console.print(
        Padding(_grid(exhibits.tables[0], with_intervals=False), (0, 0, 1, 0), expand=False)
    )
    say(exhibits.uncertainty, "dim")


def _grid(table: Table, *, with_intervals: bool) -> Grid:
    grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    grid.add_column(overflow="fold")
    for column in table.columns:
        heading = capitalised(column.measure.name).replace("precision", "prec.")
        grid.add_column(heading.replace(" ", "\n", 1), justify="right", no_wrap=True)
    for line in table.lines:
        figures = [Text(points(quantity.value)) for quantity in line.quantities]
        for figure, quantity in zip(figures, line.quantities, strict=True):
            if with_intervals and (bounds := interval(quantity)):
                figure.append(f" ({bounds.replace(' to ', '–')})", "dim")
        grid.add_row(Text(line.label), *figures)
    return grid
