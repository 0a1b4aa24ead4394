"""What `cutline doctor` found."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from cutline.support.errors import CutlineError, described

Status = Literal["ok", "note", "failed"]


@dataclass(frozen=True)
class Check:
    name: str
    status: Status
    """A `note` is something missing that cutline can do without, or will fetch."""
    found: str
    remedy: str | None = None


@dataclass(frozen=True, kw_only=True)
class Checkup:
    """This machine, and whether cutline works on it."""

    ok: bool
    """No check failed."""
    device: str | None
    """None if there is no usable one."""
    precision: str | None
    tagger: str | None
    versions: dict[str, str | None]
    """None for a library that is not installed."""
    caches: dict[str, str]
    checks: tuple[Check, ...]


@contextmanager
def checking(name: str, checks: list[Check], remedy: str) -> Iterator[None]:
    """Any error in the block becomes a failed check. cutline's own come with their remedy."""
    try:
        yield
    except CutlineError as error:
        checks.append(Check(name, "failed", str(error)))
    except Exception as error:
        checks.append(Check(name, "failed", described(error), remedy))
