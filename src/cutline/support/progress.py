"""Progress and notices on standard error: a bar in a terminal, plain lines when redirected."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Protocol

from cutline.support import ranks

SECONDS_BETWEEN_LINES = 20.0


class Advance(Protocol):
    def __call__(self, steps: int = 1, note: str = "") -> None: ...


def notice(message: str) -> None:
    if ranks.is_leader():
        print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(label: str | None, total: int | None) -> Iterator[Advance]:
    """Yield `advance(steps, note)`. With a known total, the time remaining is shown.

    With no label, nothing is.
    """
    if not label:
        yield lambda steps=1, note="": None
        return
    with (_bar if sys.stderr.isatty() and ranks.is_leader() else _lines)(label, total) as advance:
        yield advance


@contextmanager
def _bar(label: str, total: int | None) -> Iterator[Advance]:
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        bars.TextColumn("{task.fields[note]}", markup=False),
    )
    with bars.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total, note="")
        yield lambda steps=1, note="": bar.update(task, advance=steps, note=note)


@contextmanager
def _lines(label: str, total: int | None) -> Iterator[Advance]:
    started = last_line = time.monotonic()
    done = 0

    def advance(steps: int = 1, note: str = "") -> None:
        nonlocal done, last_line
        done += steps
        now = time.monotonic()
        if now - last_line < SECONDS_BETWEEN_LINES or not done:
            return
        last_line = now
        state = str(done)
        if total:
            state = f"{done}/{total}, {_clock((now - started) * (total - done) / done)} left"
        notice(f"{label}: {state}" + (f", {note}" if note else ""))

    yield advance
    notice(f"{label}: {done} done in {_clock(time.monotonic() - started)}")


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(max(seconds, 0))))
