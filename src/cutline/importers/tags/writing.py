"""Setting tags with Exiv2, in memory. Each function raises ValueError rather than lose anything."""

import re
from collections.abc import Iterable
from typing import Any

import exiv2

from cutline.importers.tags import containers, mending
from cutline.importers.tags.reading import Tags, extension, open_image, open_packet, packet_of

NAMESPACE = "urn:cutline:xmp:1/"
BY_LANGUAGE = {"Xmp.dc.description", "Xmp.iptc.AltTextAccessibility", "Xmp.tiff.ImageDescription"}
BAGS = {"Xmp.iptcExt.PersonInImage", "Xmp.cutline.AddedPeople", "Xmp.cutline.OtherDescriptions"}
IPTC_VERSIONS = ("Iptc.Envelope.ModelVersion", "Iptc.Application2.RecordVersion")
EMPTY_PACKET = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/></x:xmpmeta>'
)
# Places in the file, and blocks whose own tags are compared.
_MOVES = re.compile(
    r"Exif\.(MakerNote\.\w+|\w+\.(ExifTag|GPSTag|InteroperabilityTag|SubIFDs|(Strip|Tile)Offsets"
    r"|JPEGInterchangeFormat|MakerNote)|Image\.(XMLPacket|IPTCNAA|ImageResources))"
)
_CONTENT_CREDENTIALS = b"jumdc2pa"
Listing = dict[str, list[Any]]


def sidecar_with(content: bytes, edits: Tags) -> bytes:
    """Only its XMP is encoded, since Exiv2's own sidecars convert dates to EXIF and back."""
    data = open_packet(content if content.strip() else EMPTY_PACKET).xmpData()
    before = _listing(data)
    wanted = before | _set_xmp(data, edits)
    flags = exiv2.XmpParser.XmpFormatFlags
    _, text = exiv2.XmpParser.encode(data, flags.useCompactFormat | flags.omitPacketWrapper)
    written: bytes = text.encode()
    _require_same(wanted, _listing(open_packet(written).xmpData()))
    return written


def photo_with(content: bytes, edits: Tags) -> bytes:
    if _CONTENT_CREDENTIALS in content:
        raise ValueError("any change would break the signature of its Content Credentials")
    held = containers.contents(content)
    image = _read(buffer := bytearray(content))  # Exiv2 may write into it, so it is held here
    knows_maker_note = "Exif.MakerNote.Offset" in image.exifData()
    if re.search(rb":(description|PersonInImage|AltTextAcc)", extension(image, content)):
        raise ValueError("its caption or names are in extended XMP, which Exiv2 cannot write")
    if image.xmpData().empty() and (packet := packet_of(image)):
        image.setXmpData(open_packet(packet).xmpData())
    before = _everything(image)
    wanted = before | _set_xmp(image.xmpData(), edits) | _set_legacy(image, edits)
    image.writeXmpFromPacket(False)
    image.writeMetadata()
    keeps_exif = not any(key.startswith("Exif.") for key in edits)
    written = mending.mended(content, bytes(image.data()), keeps_exif=keeps_exif)
    _require_same(held, containers.contents(written))
    _require_same(wanted, _everything(_read(written)))
    del image, buffer
    if not knows_maker_note:
        containers.require_maker_note_in_place(content, written)
    return written


def _read(content: bytes | bytearray) -> Any:
    image = open_image(content)
    image.readMetadata()
    return image


def _set_xmp(data: Any, edits: Tags) -> Listing:
    exiv2.XmpProperties.registerNs(NAMESPACE, "cutline")
    before = _listing(data)
    wanted: Listing = {}
    for key, texts in edits.items():
        if not key.startswith("Xmp."):
            continue
        value: Any
        if key in BY_LANGUAGE:
            languages = _with_default(next(iter(before.get(key, [])), None), texts[0])
            value, wanted[key] = exiv2.LangAltValue(), [languages]
            for language, text in languages.items():
                value[language] = text
        elif key in BAGS:
            value, wanted[key] = exiv2.XmpArrayValue(exiv2.TypeId.xmpBag), list(texts)
            for text in texts:
                value.append(text)
        else:
            value, wanted[key] = exiv2.XmpTextValue(texts[0]), [texts[0]]
        if texts:
            data[key] = value
        elif key in before:
            del data[key]
    return wanted


def _with_default(old: object, text: str) -> dict[str, str]:
    """XMP repeats the default under its language. Captions are English, so other languages stay."""
    languages = old if isinstance(old, dict) else {}
    copies = [
        language
        for language, said in languages.items()
        if said == languages.get("x-default") and re.match(r"(?i)en\b", language)
    ]
    return languages | dict.fromkeys(["x-default", *copies], text)


def _set_legacy(image: Any, edits: Tags) -> Listing:
    """IPTC and EXIF. A field that is repeated keeps its order."""
    wanted: Listing = {}
    iptc = image.iptcData()
    if any(key.startswith("Iptc.") for key in edits):
        for key in IPTC_VERSIONS:
            if key not in iptc:
                iptc[key], wanted[key] = exiv2.UShortValue(4), ["4"]
    for key, texts in edits.items():
        if key.startswith("Exif."):
            image.exifData()[key], wanted[key] = exiv2.AsciiValue(texts[0]), list(texts)
        elif key.startswith("Iptc."):
            wanted[key] = list(texts)
    fields = [(datum.key(), datum) for datum in iptc if datum.key() not in edits]
    fields += [
        (key, exiv2.Iptcdatum(exiv2.IptcKey(key), exiv2.StringValue(text)))
        for key, texts in edits.items()
        if key.startswith("Iptc.")
        for text in texts
    ]
    ordered = exiv2.IptcData()
    for _, datum in sorted(fields, key=lambda field: (field[1].record(), field[1].tag())):
        ordered.add(datum)
    image.setIptcData(ordered)
    return wanted


def _everything(image: Any) -> Listing:
    exif = [datum for datum in image.exifData() if not _MOVES.fullmatch(datum.key())]
    thumbnail = exiv2.ExifThumb(image.exifData()).copy()
    listing = _listing([*exif, *image.iptcData(), *image.xmpData()])
    return listing | {"thumbnail": [bytes(thumbnail.data()) if thumbnail else b""]}


def _listing(data: Iterable[Any]) -> Listing:
    listing: Listing = {}
    for datum in data:
        values, kind = listing.setdefault(datum.key(), []), datum.typeName()
        if kind == "LangAlt":
            values.append(dict(datum.value().items()))
        elif kind in ("XmpSeq", "XmpBag", "XmpAlt"):
            values += map(datum.value().toString, range(datum.count()))
        else:
            values.append(datum.toString())
    return listing


def _require_same(wanted: dict[str, Any], found: dict[str, Any]) -> None:
    for name in wanted | found:
        if wanted.get(name, []) != found.get(name, []):
            raise ValueError(f"its {name} would be changed or lost")
