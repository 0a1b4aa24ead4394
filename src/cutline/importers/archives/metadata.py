"""What a photo and its sidecar files say about it. Files are only read."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path

from PIL import Image, TiffImagePlugin

from cutline.corpus.photos import open_photo, pixel_limit
from cutline.importers.archives import fields
from cutline.importers.archives.fields import Fields

MAX_SIDECAR_BYTES = 10_000_000
PHOTOSHOP_IPTC = 0x0404
DAMAGED = "Photos with damaged metadata, which was passed over"
DISAGREE = (
    "Photos whose captions disagree (the first of .xmp sidecar, .txt sidecar, XMP and IPTC is used)"
)
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04(.)", re.S)

Blocks = Iterator[tuple[str, Callable[[], Fields]]]


class Describer:
    """Gives a photo's fields, each from the first place that has it."""

    def __init__(self) -> None:
        self.faults: list[str] = []
        """What could not be read for the latest photo."""
        self._listing = lru_cache(64)(_sidecars_by_name)

    def __call__(self, photo: Path) -> Fields:
        self.faults = []
        found: list[Fields] = []
        for where, read in self._blocks(photo):
            try:
                found.append(read())
            except (ValueError, OSError) as error:
                self.faults.append(f"{where}: {error}")
        caption, credit, headline, date = (
            next(filter(None, (getattr(block, name) for block in found)), "")
            for name in ("caption", "credit", "headline", "date")
        )
        remarks = [DAMAGED] * bool(self.faults)
        # IPTC cuts a long caption short, which is no disagreement.
        if not all(caption.startswith(block.caption) for block in found):
            remarks.append(DISAGREE)
        remarks += next((block.remarks for block in found if block.caption == caption), ())
        return Fields(caption, credit, headline, date, tuple(remarks))

    def sidecars(self, photo: Path, suffix: str) -> list[Path]:
        """`photo.jpg.xmp`, then `photo.xmp`, in any letter case."""
        listing = self._listing(photo.parent)
        names = [f"{name}{suffix}".casefold() for name in (photo.name, photo.stem)]
        return [listing[name] for name in names if name in listing]

    def _blocks(self, photo: Path) -> Blocks:
        for suffix in (".xmp", ".txt"):
            for sidecar in self.sidecars(photo, suffix):
                yield sidecar.name, partial(_sidecar, sidecar)
        try:
            with pixel_limit(), open_photo(photo) as image:
                xmp, iptc = _embedded(image)
        except Exception as error:  # Pillow raises errors of many types on damaged files
            self.faults.append(str(error))
            return
        if xmp:
            yield "XMP", partial(fields.from_xmp, xmp)
        if iptc:
            yield "IPTC", lambda: fields.from_iptc(_unwrapped(iptc))


def _sidecars_by_name(folder: Path) -> dict[str, Path]:
    files = (file for file in sorted(folder.iterdir()) if file.suffix.lower() in (".xmp", ".txt"))
    return {file.name.casefold(): file for file in files if file.is_file()}


def _sidecar(file: Path) -> Fields:
    if file.is_symlink() and file.resolve().parent != file.parent.resolve():
        raise ValueError("it is a link that leaves its photo's folder")
    if file.stat().st_size > MAX_SIDECAR_BYTES:
        raise ValueError(f"it is over the limit of {MAX_SIDECAR_BYTES // 10**6} MB")
    if file.suffix.lower() == ".xmp":
        return fields.from_xmp(file.read_bytes())
    text = file.read_text("utf-8-sig", errors="replace")
    if "\ufffd" in text or "\0" in text:
        raise ValueError("the text is not UTF-8")
    return fields.from_text(text)


def _embedded(image: Image.Image) -> tuple[bytes | None, bytes | str | None]:
    """The XMP packet, and the IPTC block as this kind of file wraps it."""
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        # Raw, since writers give these tags number types whose byte order would scramble them.
        tags = image.tag.tagdata
        iptc = tags.get(TiffImagePlugin.IPTC_NAA_CHUNK) or tags.get(TiffImagePlugin.PHOTOSHOP_CHUNK)
        return tags.get(TiffImagePlugin.XMP), iptc
    if image.format == "PNG":
        profiles = ("Raw profile type iptc", "Raw profile type 8bim")
        if image.info.keys().isdisjoint(["xmp", *profiles]):
            image.load()  # text may follow the pixels
        return image.info.get("xmp"), next(filter(None, map(image.info.get, profiles)), None)
    return image.info.get("xmp"), image.info.get("photoshop", {}).get(PHOTOSHOP_IPTC)


def _unwrapped(iptc: bytes | str) -> bytes:
    if isinstance(iptc, str):  # in a PNG: a name, a length and hexadecimal digits, a line each
        iptc = bytes.fromhex(iptc.strip().split("\n", 2)[-1])
    if not iptc.startswith(b"8BIM"):
        return iptc
    if not (resource := _IPTC_RESOURCE.search(iptc)):
        return b""
    at = resource.end() + (resource[1][0] | 1)  # past the resource's name, which is padded
    return iptc[at + 4 : at + 4 + int.from_bytes(iptc[at : at + 4])]
