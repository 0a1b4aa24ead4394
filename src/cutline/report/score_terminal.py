"""Scores and comparisons on standard output."""

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from cutline.report.score_tables import tabulate
from cutline.scoring.result import Comparison, Scores


def print_scores(result: Scores | Comparison) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    table = tabulate(result)
    for title, rows in table.groups.items():
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for at, heading in enumerate(table.header):
            grid.add_column(heading, justify="right" if at else "left", overflow="fold")
        for row in rows:
            grid.add_row(*map(Text, row))
        console.print(Text(title, "bold"), soft_wrap=True)
        console.print(grid)
        console.print()
    for note in (*table.notes, result.signature):
        console.print(Text(note, "dim"), soft_wrap=True)  # unbroken, to be copied
