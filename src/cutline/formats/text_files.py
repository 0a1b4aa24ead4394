"""UTF-8 text and JSON, read so that a failure names its place, its cause and a remedy."""

import io
import json
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from cutline.core.errors import InputError
from cutline.formats.records import MAX_RECORD_CHARACTERS, Place

NOT_UTF8 = 'the text is not UTF-8. Save the file as UTF-8 (in Excel, "CSV UTF-8").'
JSON_ERRORS = (ValueError, RecursionError)
_ONE_A_LINE = "Put one whole record on each line. If the file is one list, end its name in .json."
_NOT_SPACE = re.compile(r"\S")

Row = tuple[Place, dict[str, Any]]


def read_text(file: Path) -> str:
    """With its line ends as they are."""
    try:
        return file.read_bytes().decode("utf-8-sig")
    except UnicodeError:
        raise Place(file).error(NOT_UTF8) from None
    except OSError as error:
        raise unreadable(file, error) from None


def unreadable(file: Path, error: OSError) -> InputError:
    return Place(file).error(
        f"cannot be read ({error.strerror}). Check the path and its permissions."
    )


def read_lines(file: Path) -> Iterator[str]:
    """The first line's end says what ends a line. A lone CR elsewhere is a break within a cell."""
    try:
        with io.BufferedReader(io.FileIO(file), 2**20) as raw:
            first_break = re.search(rb"\r?\n|\r", raw.peek())
            newline = None if first_break and first_break[0] == b"\r" else "\n"
            # Bytes that do not decode are let through, so that their line can be named.
            text = io.TextIOWrapper(raw, "utf-8-sig", "surrogateescape", newline)
            lines = iter(partial(text.readline, MAX_RECORD_CHARACTERS + 1), "")
            for number, line in enumerate(lines, 1):
                if problem := _problem(line):
                    raise Place(file, number).error(problem)
                yield line.rstrip("\r\n").replace("\r", "\u2028") + "\n" * line.endswith("\n")
    except OSError as error:
        raise unreadable(file, error) from None


def _problem(line: str) -> str | None:
    if len(line) > MAX_RECORD_CHARACTERS:
        return (
            f"the line is over the limit of {MAX_RECORD_CHARACTERS:,} characters. "
            "Put each record on a line of its own."
        )
    try:
        line.encode()
    except UnicodeEncodeError as error:
        return NOT_UTF8 + " If it is UTF-8, it is cut short." * (error.end == len(line))
    if "\0" in line:
        return "the line holds a NUL byte. Remove it or, if the file is UTF-16, save it as UTF-8."
    return None


def json_lines(file: Path) -> Iterator[Row]:
    for number, line in enumerate(read_lines(file), 1):
        if line.strip():
            place = Place(file, number)
            yield place, place.parse(_json_object, line)


def _json_object(line: str) -> dict[str, Any]:
    try:
        record = json.loads(line.rstrip())
    except JSON_ERRORS as error:
        if not line.endswith("\n") and line.lstrip().startswith("{"):
            raise ValueError(
                "the last line is cut short. Finish the job that wrote it, or remove the line."
            ) from None
        raise ValueError(f"not valid JSON ({_cause(error)}). {_ONE_A_LINE}") from None
    if not isinstance(record, dict):
        raise ValueError(f"not a JSON object. {_ONE_A_LINE}")
    return record


def json_values(file: Path, text: str) -> list[Any]:
    """The value in the file's `text`, or several side by side, as in JSON Lines."""
    values, end, decoder = [], 0, json.JSONDecoder()
    try:
        while start := _NOT_SPACE.search(text, end):
            value, end = decoder.raw_decode(text, start.start())
            values.append(value)
    except JSON_ERRORS as error:
        raise Place(file, getattr(error, "lineno", None)).error(
            f"not valid JSON ({_cause(error)}). If the file is cut short, write it again."
        ) from None
    return values


def _cause(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"column {error.colno}: {error.msg}"
    is_deep = isinstance(error, RecursionError)
    return "lists and objects nest too deep" if is_deep else "a number has thousands of digits"
