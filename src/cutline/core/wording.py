"""Counts, lists, names and times as they stand in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, leaves "CIDEr" alone."""
    return text[:1].upper() + text[1:]


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{seconds:.0f} s"


def shortened(name: str, most: int = 60) -> str:
    """It loses its middle, since names that begin alike differ at the end."""
    name, half = name.strip(), most // 2
    return name if len(name) <= most + 1 else f"{name[:half]}…{name[-half:]}"
