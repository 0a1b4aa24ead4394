"""Exiv2, in a process of its own: a damaged file may crash or hang it.

Each request and each answer is a line of JSON, and then any bytes of a file. That process
changes no file.
"""

import atexit
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

from cutline.formats.metadata.serving import receive, send
from cutline.formats.metadata.tags import Tags

SECONDS_A_FILE, SECONDS_TO_WRITE = 10, 120
_START = (
    "import json, sys; sys.path[:] = json.loads(sys.argv[1]); "
    "from cutline.formats.metadata.serving import serve; serve()"
)
_turn = Lock()


def read_tags(file: Path, keys: Iterable[str]) -> tuple[Tags, list[str]]:
    """Those of `keys` that a photo or an .xmp file has, and what could not be read.

    A key of a structure brings all that is within it.
    """
    tags, faults, _ = _ask({"read": str(file.absolute()), "keys": list(keys)}, SECONDS_A_FILE)
    return tags, faults


def with_tags(content: bytes, edits: Tags, *, is_sidecar: bool) -> bytes:
    """The file with these tags set. ValueError unless it reads back with nothing else changed."""
    _, faults, written = _ask({"edits": edits, "is_sidecar": is_sidecar}, SECONDS_TO_WRITE, content)
    if faults:
        raise ValueError(faults[0])
    return written


def _ask(
    request: dict[str, Any], seconds: float, content: bytes = b""
) -> tuple[Tags, list[str], bytes]:
    with _turn:
        process, reply = _process(), None
        try:
            with suppress(OSError):
                send(process.stdin, request | {"seconds": seconds}, content)
                reply = receive(process.stdout)
        finally:
            if not reply:  # after an interrupt too, or the next file would get this one's answer
                _stop(process)
                _process.cache_clear()
    if not reply:
        return {}, [f"Exiv2 crashed on it, or took over {seconds} seconds"], b""
    return reply[0]["tags"], reply[0]["faults"], reply[1]


@cache
def _process() -> Any:
    command = [sys.executable, "-P", "-c", _START, json.dumps(_import_path())]
    process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    atexit.register(_stop, process)
    return process


def _stop(process: Popen[bytes]) -> None:
    with suppress(OSError), process:
        process.kill()


def _import_path() -> list[str]:
    """Ours, but for the current folder, which by now may be one of other people's files."""
    return [*(str(entry) for entry in sys.path if entry), str(Path(__file__).parents[3])]
