"""Cutting names and tables down to what a page can hold."""

from collections.abc import Sequence
from math import ceil
from typing import TypeVar

Item = TypeVar("Item")


def shortened(name: str, most: int = 60) -> str:
    """It loses its middle, since names that begin alike differ at the end."""
    name, half = name.strip(), most // 2
    return name if len(name) <= most + 1 else f"{name[:half]}…{name[-half:]}"


def in_even_groups(items: Sequence[Item], most: int) -> list[Sequence[Item]]:
    """As few groups of at `most` that many as hold them all, each about as large."""
    if not items:
        return []
    size = ceil(len(items) / ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
