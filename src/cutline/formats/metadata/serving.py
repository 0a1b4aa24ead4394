"""The loop of Exiv2's process, and the messages that both ends use."""

import faulthandler
import json
import logging
import sys
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import IO, Any

from cutline.formats.metadata.tags import Tags, read


def send(pipe: IO[bytes], message: dict[str, Any], content: bytes) -> None:
    pipe.write(json.dumps([message, len(content)]).encode() + b"\n")
    pipe.write(content)
    pipe.flush()


def receive(pipe: IO[bytes]) -> tuple[dict[str, Any], bytes] | None:
    """None if the other end has gone."""
    if not (line := pipe.readline()).endswith(b"\n"):
        return None
    message, size = json.loads(line)
    content = pipe.read(size)
    return (message, content) if len(content) == size else None


def serve() -> None:
    logging.getLogger("exiv2").addHandler(log := BufferingHandler(sys.maxsize))
    while received := receive(sys.stdin.buffer):
        request, content = received
        faulthandler.dump_traceback_later(request["seconds"], exit=True)
        tags: Tags = {}
        faults, written = [], b""
        try:
            if "read" in request:
                read(Path(request["read"]), request["keys"], tags)
            else:
                from cutline.desk.writing.tags import (
                    photo_with,  # which needs Pillow
                    sidecar_with,
                )

                write = sidecar_with if request["is_sidecar"] else photo_with
                written = write(content, request["edits"])
        except Exception as error:
            is_exiv2s = type(error).__name__ == "Exiv2Error"  # whose first argument is a code
            faults.append(str(error.args[-1] if is_exiv2s else error))
        # Exiv2 only logs a block that it gives up on.
        faults += [said for record in log.buffer if "decode IPTC" in (said := record.getMessage())]
        log.flush()
        faulthandler.cancel_dump_traceback_later()
        send(sys.stdout.buffer, {"tags": tags, "faults": faults}, written)
