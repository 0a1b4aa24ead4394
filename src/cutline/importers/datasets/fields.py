"""A dataset record's fields, checked against the layout that its authors published."""

import reprlib
from collections.abc import Callable
from decimal import Decimal
from typing import Any, TypeVar

from cutline.corpus.records import Place
from cutline.importers import values

T = TypeVar("T")
KINDS: dict[type, str] = {str: "text", list: "a list", dict: "an object"}
REMEDY = "The file was changed or is damaged: get the dataset's own again."


def checked(place: Place, name: str, value: Any, kind: type[T]) -> T:
    """`value`, with null read as empty."""
    if value is None:
        return kind()
    if not isinstance(value, kind):
        raise place.error(f"{name} is {reprlib.repr(value)}, and must be {KINDS[kind]}. {REMEDY}")
    return value


def field(place: Place, record: dict[str, Any], name: str, kind: type[T]) -> T:
    return checked(place, f"`{name}`", record.get(name), kind)


def parsed(place: Place, name: str, value: Any, parse: Callable[[Any], T]) -> T:
    try:
        return parse(value)
    except ValueError as error:
        raise place.error(f"{name} is {reprlib.repr(value)}. {error}") from None


def identifier(place: Place, record: dict[str, Any], name: str) -> str:
    if record.get(name) in (None, ""):
        raise place.error(f"`{name}` is missing. {REMEDY}")
    return values.text(record[name] if isinstance(record[name], Decimal) else str(record[name]))


def headline(place: Place, record: dict[str, Any]) -> dict[str, Any]:
    """The object whose `main` is the headline. Some copies hold the text alone."""
    if isinstance(text := record.get("headline"), str):
        return {"main": text}
    return field(place, record, "headline", dict)
