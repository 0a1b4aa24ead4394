"""All that a photo holds besides its caption, as Pillow reads it: a second opinion on Exiv2."""

import hashlib
import re
from io import BytesIO
from types import SimpleNamespace
from typing import Any

from PIL import ExifTags, Image, ImageSequence

FORMATS = ("JPEG", "TIFF", "PNG", "WEBP")
EXIF, XMP, MPF, PHOTOSHOP = b"Exif\0", b"http://ns.adobe.com/xap/1.0/\0", b"MPF\0", b"Photoshop 3.0"
IPTC_TAG, RESOURCES_TAG, MAKER_NOTE = 33723, 34377, 37500
IPTC_RESOURCE, DIGEST_RESOURCE = 0x0404, 0x0425
_STRIPS = {273: 279, 324: 325}
"""The tag of their offsets, and that of their lengths. The second pair is for tiles."""
_DESCRIPTIONS = {270, 0x9286, 0x9C9B, 0x9C9C, 0x9C9E, 0x9C9F}  # with user comment, and Windows'
# With XMP, IPTC, and offsets.
_REWRITTEN = {700, IPTC_TAG, RESOURCES_TAG, MAKER_NOTE, *_STRIPS, 330, 513, *ExifTags.IFD}
_TAG_BLOCKS = re.compile(r"xmp|XML:com.adobe.xmp|exif|Raw profile type (exif|APP1|iptc|xmp)")


def open_photo(content: bytes) -> Any:
    try:
        return Image.open(BytesIO(content), formats=FORMATS)
    except OSError:
        raise ValueError("it cannot be read as a JPEG, TIFF, PNG or WebP") from None


def segments(jpeg: Any) -> list[bytes]:
    """Its comments and application segments, each with its marker and length."""
    return [
        bytes([0xFF, 0xFE if name == "COM" else 0xE0 + int(name[3:])])
        + (len(data) + 2).to_bytes(2)
        + data
        for name, data in jpeg.applist
    ]


def resources(photo: Any) -> dict[int, Any]:
    """Photoshop's, by their numbers."""
    if photo.format != "TIFF":
        return dict(photo.info.get("photoshop", {}))
    # Pillow reads them only from a tag of the type BYTE, and many writers give it another.
    raw = SimpleNamespace(tag_v2={RESOURCES_TAG: photo.tag.tagdata.get(RESOURCES_TAG)})
    return {number: one["data"] for number, one in type(photo).get_photoshop_blocks(raw).items()}


def iptc_block(photo: Any) -> bytes:
    """A PNG's comes among Photoshop's resources."""
    if photo.format == "TIFF":
        return bytes(photo.tag.tagdata.get(IPTC_TAG, b""))
    if photo.format == "PNG":  # its name and length, and then hexadecimal
        return bytes.fromhex("".join(photo.text.get("Raw profile type iptc", "").split("\n")[3:]))
    return bytes(resources(photo).get(IPTC_RESOURCE, b""))


def contents(content: bytes) -> dict[str, Any]:
    """By names that a refusal can use."""
    photo = open_photo(content)
    kept = resources(photo).keys() - {IPTC_RESOURCE, DIGEST_RESOURCE}
    found = {
        "EXIF": _exif(photo),
        "colour profile": photo.info.get("icc_profile") or b"",
        "Photoshop resources": {number: resources(photo)[number] for number in kept},
    }
    if photo.format in ("JPEG", "MPO"):
        return found | _jpeg(photo, content)
    if photo.format == "TIFF":
        return found | {"pages": [_page(page, content) for page in ImageSequence.Iterator(photo)]}
    frames = [_hash(frame.tobytes()) for frame in ImageSequence.Iterator(photo)]
    return found | {
        "image data": (photo.size, photo.mode, photo.getpalette(), frames),
        "other chunks": {k: v for k, v in photo.info.items() if not _TAG_BLOCKS.fullmatch(k)},
        "private chunks": getattr(photo, "private_chunks", []),
        "Photoshop resources": re.findall(rb"(?s)8BIM(?!\x04[\x04\x25])..", iptc_block(photo)),
        "trailing data": content.rpartition(b"IEND")[2][4:] if photo.format == "PNG" else b"",
    }


def require_maker_note_in_place(old: bytes, new: bytes) -> None:
    """One that Exiv2 does not know may hold offsets, which would point astray if it moved.

    It may be read in EXIF's byte order too, which Exiv2 makes little-endian in a PNG or WebP.
    """
    places: list[tuple[object, ...]] = []
    for content in (old, new):
        photo = open_photo(content)
        note = (exif := photo.getexif()).get_ifd(ExifTags.IFD.Exif).get(MAKER_NOTE)
        if not isinstance(note, bytes) or note.startswith(b"Apple iOS"):  # which has its own origin
            places.append((0, note))
        else:
            places.append((photo.info.get("exif", content).find(note), exif.endian, note))
    if places[0] != places[1]:
        raise ValueError("its maker notes would be changed or lost")


def _jpeg(photo: Any, content: bytes) -> dict[str, Any]:
    rest, others = content, []
    for segment in segments(photo):
        rest = rest.replace(segment, b"", 1)
        if not segment[4:].startswith((EXIF, XMP, MPF, PHOTOSHOP, b"ICC_PROFILE")):
            others.append(segment.rstrip(b"\0") if segment[1] != 0xFE else segment[4:].strip(b"\0"))
    images = [
        (size, at + content.find(photo.info["mp"])) for size, at in image_table(photo)[1] if at
    ]
    further = [_hash(content[start : start + size]) for size, start in images]
    return {"image data": _hash(rest), "other segments": sorted(others), "further images": further}


def image_table(jpeg: Any) -> tuple[bytes, list[tuple[int, int]]]:
    """The table of a JPEG that holds previews or an HDR map, and each one's size and offset."""
    if "mp" not in jpeg.info:
        return b"", []
    (index := Image.Exif()).load(jpeg.info["mp"])
    table = index[0xB002]
    numbers = [
        int.from_bytes(table[at : at + 4], byte_order(jpeg)) for at in range(0, len(table), 4)
    ]
    return table, list(zip(numbers[1::4], numbers[2::4], strict=True))


def byte_order(jpeg: Any) -> Any:
    return "big" if jpeg.info["mp"].startswith(b"MM") else "little"


def _page(page: Any, content: bytes) -> tuple[object, ...]:
    tags = page.tag_v2
    strips = [
        _hash(content[start : start + size])
        for starts, sizes in _STRIPS.items()
        for start, size in zip(tags.get(starts, ()), tags.get(sizes, ()), strict=True)
    ]
    return strips, _shown(tags)


def _exif(photo: Any) -> list[dict[int, str]]:
    exif = photo.getexif()
    return [_shown(exif), *(_shown(exif.get_ifd(ifd)) for ifd in (0x8769, 0x8825))]


def _shown(tags: Any) -> dict[int, str]:
    """As text, since 0/0 is not equal to itself."""
    return {tag: repr(tags[tag]) for tag in tags if tag not in _REWRITTEN | _DESCRIPTIONS}


def _hash(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
