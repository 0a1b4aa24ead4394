"""Dividing columns and rows among the tables or plots that a page can hold."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

Item = TypeVar("Item")


def in_even_groups(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """As few groups of at `most` that many as hold them all, each about as large."""
    if not items:
        return []
    size = ceil(len(items) / ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
