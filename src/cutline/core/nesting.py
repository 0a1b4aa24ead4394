"""Limits on JSON's nesting and numbers, beyond which parsers recurse, take all memory or crash."""

import json
from collections.abc import Callable
from itertools import accumulate
from typing import Any

MAX_DEPTH = 100
TOO_DEEP = f"lists and objects nest more than {MAX_DEPTH} deep"
TOO_LONG = "a number has thousands of digits"
_AS_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_OTHER_BYTES = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = dict(zip(b"[]{}", (1, -1, 1, -1), strict=True))


class Shallow:
    """JSON in UTF-8, whose `read` raises a JSONDecodeError at either limit."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self._depth, self._in_string, self._escape, self._digits = 0, 0, b"", b""

    def read(self, size: int = -1) -> bytes:
        chunk = self._read(size)
        plain = (self._escape + chunk).replace(b"\\\\", b"_").replace(b'\\"', b"_")
        pieces = plain.split(b'"')
        outside = b'"'.join(pieces[self._in_string :: 2]).translate(_AS_NINES)
        if b"9" * 2000 in (digits := self._digits + outside):  # on which ijson's C parser crashes
            raise json.JSONDecodeError(TOO_LONG, "", 0)
        self._digits = digits[len(digits.rstrip(b"9")) :]
        brackets = outside.translate(None, _OTHER_BYTES)
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=self._depth))
        if max(depths) > MAX_DEPTH:
            raise json.JSONDecodeError(TOO_DEEP, "", 0)
        self._depth, self._in_string = depths[-1], (self._in_string + len(pieces) - 1) % 2
        self._escape = b"\\" * plain.endswith(b"\\")
        return chunk


def loads(text: str, **options: Any) -> Any:
    """As `json.loads`, whose every failure is then a JSONDecodeError."""
    if text.count("[") + text.count("{") > MAX_DEPTH:
        pieces = (text[at : at + 2**20] for at in range(0, len(text), 2**20))
        stream = Shallow(lambda _: next(pieces, "").encode(errors="replace"))
        while stream.read():
            pass
    try:
        return json.loads(text, **options)
    except json.JSONDecodeError:
        raise
    except ValueError:
        raise json.JSONDecodeError(TOO_LONG, "", 0) from None
