"""Setting properties in an XMP packet, whether a photo's or a sidecar's."""

import re
from collections.abc import Iterable
from typing import Any
from xml.etree import ElementTree

import exiv2

from cutline.importers.tags.reading import ABOUT, PRIVATE, Tags, open_packet

NAMESPACE = "urn:cutline:xmp:1/"
BY_LANGUAGE = {"Xmp.dc.description", "Xmp.iptc.AltTextAccessibility", "Xmp.tiff.ImageDescription"}
BAGS = {"Xmp.iptcExt.PersonInImage", "Xmp.cutline.AddedPeople"}
EMPTY = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"></rdf:RDF>'
_SYNTAX = ("}xmptk", "}xaptk", "}parseType", "}lang")
Listing = dict[str, list[Any]]


def packet_with(packet: bytes, edits: Tags, *, is_wrapped: bool) -> bytes:
    """ValueError rather than lose anything. A sidecar's packet is not wrapped or padded."""
    image, old_xml = open_packet(packet if packet.strip() else EMPTY)
    before = listing(data := image.xmpData())
    changed = _set(data, before, edits)
    flags = exiv2.XmpParser.XmpFormatFlags
    options = flags.useCompactFormat | (0 if is_wrapped else flags.omitPacketWrapper)
    _, text = exiv2.XmpParser.encode(data, options)
    if about := ABOUT.search(old_xml):
        text = text.replace('rdf:about=""', f"rdf:about={about[1]}")
    written: bytes = text.encode()
    image, new_xml = open_packet(written)
    require_same(before | changed, listing(image.xmpData()))
    # For what Exiv2 does not read, and so would not miss.
    replaced = {
        " ".join(text.split())
        for key in changed
        for value in before.get(key, [])
        for text in (value.values() if isinstance(value, dict) else [value])
    }
    if lost := _texts(old_xml) - replaced - _texts(new_xml):
        raise ValueError(f"{min(lost)[:40]!r} would be lost from its XMP")
    return written


def listing(data: Iterable[Any]) -> Listing:
    found: Listing = {}
    for datum in data:
        values, kind = found.setdefault(datum.key(), []), datum.typeName()
        if kind == "LangAlt":
            values.append(dict(datum.value().items()))
        elif kind in ("XmpSeq", "XmpBag", "XmpAlt"):
            values += map(datum.value().toString, range(datum.count()))
        else:
            values.append(datum.toString())
    return found


def require_same(wanted: dict[str, Any], found: dict[str, Any]) -> None:
    for name in wanted | found:
        if wanted.get(name, []) != found.get(name, []):
            raise ValueError(f"its {name} would be changed or lost")


def _set(data: Any, before: Listing, edits: Tags) -> Listing:
    exiv2.XmpProperties.registerNs(NAMESPACE, "cutline")
    wanted: Listing = {}
    for key, texts in edits.items():
        if key == PRIVATE:
            continue
        value: Any
        if not texts:
            wanted[key] = []
        elif key in BY_LANGUAGE:
            old = next(iter(before.get(key, [])), None)
            languages = _with_default(old, texts[0], edits.get(PRIVATE, []))
            value, wanted[key] = exiv2.LangAltValue(), [languages]
            for language, text in languages.items():
                value[language] = text
        elif key in BAGS or (key in before and data[key].typeName() in ("XmpBag", "XmpSeq")):
            kind = exiv2.TypeId.xmpBag if key in BAGS else data[key].typeId()
            value, wanted[key] = exiv2.XmpArrayValue(kind), list(texts)
            for text in texts:
                value.append(text)
        else:
            value, wanted[key] = exiv2.XmpTextValue(texts[0]), [texts[0]]
        if key in before and (not texts or key in BY_LANGUAGE):  # or its languages are merged
            del data[key]
        if texts:
            data[key] = value
    return wanted


def _with_default(old: object, text: str, private: list[str]) -> dict[str, str]:
    """XMP repeats the default under its language. Captions are English, so other languages stay."""
    languages = old if isinstance(old, dict) else {}
    copies = [
        language
        for language, said in languages.items()
        if said == languages.get("x-default") and re.match(r"(?i)en\b", language)
    ]
    others = {language: said for language, said in languages.items() if said.strip() not in private}
    return others | dict.fromkeys(["x-default", *copies], text)


def _texts(xml: str) -> set[str]:
    """It starts at its root element, and so declares no entities."""
    texts = set()
    for element in ElementTree.fromstring(xml).iter():
        texts.add(element.text or "")
        texts |= {value for name, value in element.items() if not name.endswith(_SYNTAX)}
    return {" ".join(text.split()) for text in texts} - {""}
