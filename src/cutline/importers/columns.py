"""Matching a table's column names to the fields that a reader wants."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from cutline.corpus.records import Place
from cutline.support.errors import InputError

HEADER_WITHIN_LINES = 50


@lru_cache(1024)
def _plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold() or name.strip()  # "#" is a name too


@dataclass(frozen=True)
class Columns:
    """The fields that a reader wants. Letter case, spaces and underscores do not matter."""

    known: tuple[str, ...]
    required: tuple[tuple[str, ...], ...]
    """One field of each group must be there."""
    given: Mapping[str, str] = field(default_factory=dict)
    """The source's own name for a field, from `--column`. These must be there too."""
    remedy: str = "Rename the columns to match."

    def renamed(self, columns: Mapping[str, str]) -> "Columns":
        """These columns for a command that takes `--column`, as that was given."""
        ours = {_plain_name(name): name for name in self.known}
        for typed in columns:
            if _plain_name(typed) not in ours:
                raise InputError(
                    f"--column {typed}=...: there is no such field. Write FIELD=COLUMN, where "
                    f"FIELD is one of {', '.join(self.known)}."
                )
        return replace(
            self,
            given={ours[_plain_name(typed)]: name for typed, name in columns.items()},
            remedy="Rename them, or map them with `cutline import --column FIELD=COLUMN`.",
        )

    def match(self, place: Place, names: Iterable[str]) -> dict[str, str]:
        """Our name for each field that is there, mapped to the source's."""
        found: dict[str, str] = {}
        for name in names:
            for ours in self._fields.get(_plain_name(name), ()):
                if ours in found:
                    raise place.error(
                        f"both {found[ours]!r} and {name!r} stand for `{ours}`. "
                        "Remove or rename one."
                    )
                found[ours] = name
        return found

    def missing(self, names: Iterable[str]) -> list[str]:
        present = {ours for name in names for ours in self._fields.get(_plain_name(name), ())}
        absent = [f"`{name}`" for ours, name in self.given.items() if ours not in present]
        return absent + [
            " or ".join(f"`{ours}`" for ours in group)
            for group in self.required
            if present.isdisjoint(group) and self.given.keys().isdisjoint(group)
        ]

    @cached_property
    def _fields(self) -> dict[str, list[str]]:
        """Those that each name stands for. A name that `--column` took is not also its namesake."""
        taken: dict[str, list[str]] = {}
        for ours, name in self.given.items():
            taken.setdefault(_plain_name(name), []).append(ours)
        return {_plain_name(ours): [ours] for ours in self.known if ours not in self.given} | taken

    def require(self, file: Path, names: list[str]) -> None:
        if missing := self.missing(names):
            found = ", ".join(repr(name[:40]) for name in names[:40]) or "nothing"
            raise InputError(
                f"{file}: there is no column {', and no '.join(missing)}. "
                f"Found {found}. {self.remedy}"
            )


Rows = Iterator[tuple[Place, dict[str, Any]]]
Reader = Callable[[Path, Columns], Rows]
