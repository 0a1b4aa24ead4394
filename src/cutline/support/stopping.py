"""Where work that is short of time may stop, and whether the next run would then get further."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_saves = 0
_check: ContextVar[Callable[[], None]] = ContextVar("check", default=lambda: None)


def note_saved() -> None:
    """Some work was done that the next run will not have to repeat."""
    global _saves
    _saves += 1


def saves() -> int:
    return _saves


@contextmanager
def checked_by(check: Callable[[], None]) -> Iterator[None]:
    """In this block and thread, every step of progress calls `check`, which raises to stop."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def stopping_point() -> None:
    _check.get()()
