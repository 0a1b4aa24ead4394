"""A photo's caption, credit, headline and date, from one block of XMP, IPTC or sidecar text.

Each reader raises ValueError for a damaged block.
"""

import re
from contextlib import suppress
from dataclasses import dataclass
from xml.etree.ElementTree import Element, ParseError

from defusedxml.ElementTree import fromstring

from cutline.importers import values
from cutline.importers.archives import credits

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
DC = "{http://purl.org/dc/elements/1.1/}"
PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
XMP_NAMES = {
    f"{DC}description": "caption",
    f"{DC}creator": "creator",
    f"{PHOTOSHOP}Credit": "credit",
    f"{PHOTOSHOP}Headline": "headline",
    f"{PHOTOSHOP}DateCreated": "date",
}
IPTC_NAMES = {120: "caption", 80: "creator", 110: "credit", 105: "headline", 55: "date"}
IPTC_CHARACTER_SET = (1, 90)
# The last letter of ISO 2022's escape sequence for each part of ISO 8859.
IPTC_CODECS = {
    **{b"A": "cp1252", b"B": "iso8859-2", b"C": "iso8859-3", b"D": "iso8859-4"},
    **{b"L": "iso8859-5", b"G": "iso8859-6", b"F": "iso8859-7", b"H": "iso8859-8"},
    **{b"M": "iso8859-9", b"b": "iso8859-15"},
}
TEXT_NAMES = {
    **dict.fromkeys(["caption", "description", "captionabstract"], "caption"),
    **dict.fromkeys(["creator", "byline", "photographer"], "creator"),
    **dict.fromkeys(["date", "datecreated"], "date"),
    **{"credit": "credit", "headline": "headline"},
}
ASSUMED_WESTERN = "IPTC that names no character set and is not UTF-8, read as Windows-1252"
UNREAD_LINES = "Photos whose .txt sidecar has lines under other labels, which are not read"


@dataclass(frozen=True, slots=True)
class Fields:
    caption: str = ""
    credit: str = ""
    headline: str = ""
    date: str = ""
    remarks: tuple[str, ...] = ()


def from_xmp(packet: bytes) -> Fields:
    try:
        root = fromstring(packet.strip(b"\0 \t\r\n") if packet[1:2] != b"\0" else packet)
    except (ParseError, LookupError) as error:
        raise ValueError(str(error)) from None
    found: dict[str, str] = {}
    # Deeper descriptions are of other files, which were pasted into this one.
    for description in next(root.iter(f"{RDF}RDF"), root).findall(f"{RDF}Description"):
        stated = description.attrib | {child.tag: _xmp_value(child) for child in description}
        found |= {XMP_NAMES[name]: value for name, value in stated.items() if name in XMP_NAMES}
    return _fields(found)


def _xmp_value(element: Element) -> str:
    if languages := element.findall(f"{RDF}Alt/{RDF}li"):
        languages.sort(key=lambda item: (not item.text, item.get(LANGUAGE) != "x-default"))
        return languages[0].text or ""
    return ", ".join(filter(None, map(str.strip, element.itertext())))


def from_iptc(block: bytes) -> Fields:
    datasets: dict[tuple[int, int], list[bytes]] = {}
    at, end = 0, len(block.rstrip(b"\0"))
    while at < end:
        header, at = block[at : at + 5], at + 5
        size = int.from_bytes(header[3:])
        if size & 0x8000:  # the rest counts the bytes that hold the size
            size, at = int.from_bytes(block[at : at + size - 0x8000]), at + size - 0x8000
        if header[0] != 0x1C or at + size > len(block):
            raise ValueError("it is cut short")
        datasets.setdefault((header[1], header[2]), []).append(block[at : at + size])
        at += size
    written = {name: b", ".join(datasets.get((2, tag), [])) for tag, name in IPTC_NAMES.items()}
    declared = datasets.get(IPTC_CHARACTER_SET, [b""])[0]
    codec, remarks = _iptc_codec(declared, b" ".join(written.values()))
    return _fields({name: value.decode(codec) for name, value in written.items()}, remarks)


def _iptc_codec(declared: bytes, text: bytes) -> tuple[str, tuple[str, ...]]:
    if b"\x1b" in text:
        raise ValueError("it switches character sets within a field")
    if (part := re.search(rb"\x1b[-./](.)", declared)) and part[1] in IPTC_CODECS:
        return IPTC_CODECS[part[1]], ()
    if declared.startswith(b"\x1b%"):
        return "utf-8", ()
    with suppress(UnicodeError):
        text.decode()
        return "utf-8", ()
    if part:
        raise ValueError("its character set is unknown")
    return "cp1252", (ASSUMED_WESTERN,)


def from_text(text: str) -> Fields:
    """The caption alone, or lines such as `Caption: ...`, which is how ExifTool lists them too."""
    lines: dict[str, list[str]] = {}
    current = lines.setdefault("unlabelled", [])
    for line in text.splitlines():
        label, colon, value = line.partition(":")
        name = TEXT_NAMES.get(re.sub(r"\W", "", label).lower()) if colon else None
        is_listing = label.endswith("  ") or (len(lines) > 1 and re.fullmatch(r"[\w /-]+", label))
        if name or (colon and is_listing and (label.endswith(" ") or len(label.split()) < 3)):
            current = [value]
            lines.setdefault(name or "other", current)
        else:
            current.append(line)
    found = {name: " ".join(written) for name, written in lines.items()}
    # Such a line may be the caption's second, as in "Right: Ana Reyes".
    remarks = (UNREAD_LINES,) if "other" in found else ()
    return _fields({"caption": found["unlabelled"]} | found, remarks)


def _fields(found: dict[str, str], remarks: tuple[str, ...] = ()) -> Fields:
    caption, written_credit = credits.part(found.get("caption", ""))
    creator, credit, headline, date = (
        credits.tidy(found.get(name, "")) for name in ("creator", "credit", "headline", "date")
    )
    if creator.casefold() not in credit.casefold():
        credit = "/".join(filter(None, [creator, credit]))
    date = re.sub(r"^(\d{4}):?(\d\d):?(\d\d)\b.*", r"\1-\2-\3", date)
    date = "" if date.startswith("0000") else values.day(date) or ""
    return Fields(caption, credit or written_credit, headline, date, remarks)
