"""A photo's tags as Exiv2 reads them, in a process of its own: a damaged file may crash or hang it.

That process runs this file as a script, and answers each line of JSON with another.
"""

import atexit
import faulthandler
import json
import logging
import mmap
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from logging.handlers import BufferingHandler
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Lock
from typing import Any

SECONDS_A_FILE = 10
Tags = dict[str, list[str]]
"""By Exiv2's key. Bytes that are not UTF-8 are kept as surrogate escapes."""
_turn = Lock()


def read_tags(file: Path, keys: Iterable[str]) -> tuple[Tags, list[str]]:
    """Those of `keys` that a photo or an .xmp file has, and what could not be read.

    A key of a structure brings all that is within it.
    """
    request = json.dumps([str(file.absolute()), list(keys), SECONDS_A_FILE])
    with _turn:
        process, reply = _process(), ""
        try:
            with suppress(OSError):
                print(request, file=process.stdin, flush=True)
                reply = process.stdout.readline()
        finally:
            if not reply:  # after an interrupt too, or the next file would get this one's answer
                _stop(process)
                _process.cache_clear()
    if not reply:
        return {}, [f"Exiv2 crashed on it, or took over {SECONDS_A_FILE} seconds"]
    tags, faults = json.loads(reply)
    return tags, faults


@cache
def _process() -> Any:
    command = [sys.executable, "-P", __file__]
    process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True)
    atexit.register(_stop, process)
    return process


def _stop(process: Popen[str]) -> None:
    with suppress(OSError), process:
        process.kill()


def _serve() -> None:
    logging.getLogger("exiv2").addHandler(log := BufferingHandler(sys.maxsize))
    for line in sys.stdin:
        name, keys, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        tags: Tags = {}
        faults = []
        try:
            _read(Path(name), keys, tags)
        except Exception as error:
            faults.append(str(error))
        # Exiv2 only logs a block that it gives up on.
        faults += [said for record in log.buffer if "decode IPTC" in (said := record.getMessage())]
        log.flush()
        faulthandler.cancel_dump_traceback_later()
        print(json.dumps([tags, faults]), flush=True)


def _read(file: Path, keys: list[str], tags: Tags) -> None:
    if file.suffix.lower() == ".xmp":
        tags |= _from_packet(file.read_bytes(), keys)
        return
    with file.open("rb") as opened:  # given a name, Exiv2 would fetch one that looks like a URL
        content = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_COPY)
    image = _open(content)
    try:
        image.readMetadata()
    finally:  # what came before the damage is good
        tags |= _values([*image.exifData(), *image.iptcData(), *image.xmpData()], keys)
    if image.xmpData().empty():
        if (packet := image.xmpPacket().encode(errors="surrogateescape")).strip(b"\0 \r\n"):
            tags |= _from_packet(packet, keys)
    elif image.mimeType() == "image/jpeg" and (packet := _extension(image, content)):
        tags |= _from_packet(packet, keys) | tags


def _open(content: bytes | mmap.mmap) -> Any:
    import exiv2

    # Or the namespace prefixes of one file would change the keys of the next.
    exiv2.XmpParser.terminate()
    return exiv2.ImageFactory.open(content)


def _extension(image: Any, content: mmap.mmap) -> bytes:
    """The XMP that did not fit in a JPEG's one segment, which Exiv2 does not join."""
    if not (id := re.search(r"HasExtendedXMP\W+(\w{32})", image.xmpPacket(), re.A)):
        return b""
    header = rb"(?s)\xff\xe1(..)http://ns.adobe.com/xmp/extension/\0%b....(....)"
    parts = {
        part[2]: content[part.end() : part.start(1) + int.from_bytes(part[1])]
        for part in re.finditer(header % id[1].encode(), content)
    }
    return b"".join(parts[offset] for offset in sorted(parts))


def _from_packet(packet: bytes, keys: list[str]) -> Tags:
    """Of its root element alone, since writers leave all manner of things around that."""
    for codec in ("utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"):
        text = packet.decode(codec, "surrogateescape" if codec == "utf-8" else "replace")
        if root := re.search(r"<(\w+:(?:x[ma]pmeta|RDF))\b", text):
            body, end, _ = text[root.start() :].partition(f"</{root[1]}>")
            with suppress(Exception):
                whole = f'<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>{body}{end}'
                (image := _open(whole.ljust(100).encode())).readMetadata()
                if not image.xmpData().empty() or (end and ":li" not in body):
                    return _values(image.xmpData(), keys)
    raise ValueError("its XMP is damaged")


def _values(data: Iterable[Any], keys: list[str]) -> Tags:
    tags: Tags = {}
    for datum in data:
        if re.split(r"[/\[]", key := datum.key())[0] in keys:
            value, kind = datum.value(), datum.typeName()
            if kind == "LangAlt":
                languages = sorted(value.items(), key=lambda item: item[0] != "x-default")
                texts = [text for _, text in languages if text][:1]
            elif kind in ("XmpSeq", "XmpBag", "XmpAlt"):
                texts = [value.toString(index) for index in range(value.count())]
            else:
                is_coded = key.startswith(("Exif.Image.XP", "Exif.Photo."))
                texts = [datum.print() if is_coded else datum.toString()]
            tags.setdefault(key, []).extend(texts)
    return tags


if __name__ == "__main__":
    _serve()
