"""A photo's caption, people and other facts, from one block of its metadata or a sidecar.

General detectors need more than a caption to tell Windows-1252 from MacRoman, so each reading is
judged by its spelling.

Each reader raises ValueError for a damaged block.
"""

import re
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import takewhile

from cutline.core import nesting
from cutline.formats import credits, values
from cutline.formats.embargoes import terms_in
from cutline.formats.metadata.tags import Tags

# The text of IPTC and EXIF, which seldom name their character set.

# The last letter of ISO 2022's escape sequence for each part of ISO 8859.
DECLARED = {"A": "cp1252", "B": "iso8859-2", "C": "iso8859-3", "D": "iso8859-4", "L": "iso8859-5"}
DECLARED |= {"G": "iso8859-6", "F": "iso8859-7", "H": "iso8859-8", "M": "iso8859-9"}
DECLARED |= {"b": "iso8859-15"}
GUESSES = {"cp1252": "Windows-1252", "mac_roman": "MacRoman"}
GUESSED = "IPTC or EXIF that names no character set and is not UTF-8, read as {}"
_SMALL, _CAPITAL = "ß-öø-ÿœšž", "À-ÖØ-ÞŒŠŽŸ"
_LETTER = f"[A-Za-z{_SMALL}{_CAPITAL}]"
_GARBLED = re.compile(
    rf"[\ufffdƒˆ˜ˇ˘˙˚˝˛¸¤¦¨¬¯∂∏∑∫√≈∆◊ﬁﬂı\uf8ff]|[{_SMALL}{_CAPITAL}]{{4}}"
    rf"|[a-z][{_CAPITAL}]|[{_SMALL}][A-Z{_CAPITAL}][a-z]|[{_CAPITAL}][A-Z][a-z]"
    rf"|[A-Z][{_CAPITAL}][a-z]{{2}}|[‡‰£¥§¶±÷¹³¼½¾][{_SMALL}{_CAPITAL}]|[a-z][‡‰¿¡¥§¶]"
    rf"|{_LETTER}[^\0-\x7f{_SMALL}{_CAPITAL}’‘´–—…·•×°®™\xa0\xad][a-z{_SMALL}]"
)
# Mostly MacRoman's ë, í, ì, î, ï, ñ, ó, ö and ú, which are punctuation or rare letters in Windows.
_UNLIKELY = re.compile(
    r"[a-hj-z]‘|[a-z][“•™]\w|[a-z][^\Waeiou]’(?!(?:s|t|d|m|ll|re|ve)\b)(?<!qu’)(?<!ll’)[a-z]"
    r"|\b[B-CF-HR]’[a-z]|[aeiou]–[aeiou]|\b[A-Z]—[a-z]|[a-z]—[ns]\b|(?<![aeiou])š(?![aeiou])(?<=\w\w)"
    r"|œ(?![ui])|[ÐÑÒÓÕ](?!\w)(?<![A-Z].)|\b[ÒÔÕÐÑ][a-z]|[‚„‹›†]|\b[ìîñë]|[óñ]\b(?<!\w.)"
    r"|\d[¡ÐÑñó]|Õs\b"
)


def choose(text: bytes, declared: str = "") -> tuple[str, tuple[str, ...]]:
    """The codec, and a remark if it is a guess. ValueError if none fits."""
    if b"\x1b" in text:
        raise ValueError("it switches character sets within a field")
    if (part := re.search("\x1b[-./](.)", declared)) and part[1] in DECLARED:
        return DECLARED[part[1]], ()
    with suppress(UnicodeError):
        text.decode()
        return "utf-8", ()
    readings = {codec: text.decode(codec, "replace") for codec in GUESSES}
    fitting = [codec for codec in GUESSES if not _GARBLED.search(readings[codec])]
    if part or not fitting:
        raise ValueError(
            "its character set is not UTF-8, Windows-1252 or MacRoman, but an unnamed one such as "
            "Windows-1250, Windows-1251 (Cyrillic) or Shift-JIS"
        )
    codec = min(fitting, key=lambda codec: len(_UNLIKELY.findall(readings[codec])))
    return codec, (GUESSED.format(GUESSES[codec]),)


# Who a photo's metadata says is in it. The names were typed by somebody; no face is looked at.

LEFT_TO_RIGHT = "L-R: "
PERSON_IN_IMAGE = "Xmp.iptcExt.PersonInImage"
REGIONS = ("Xmp.mwg-rs.Regions", "Xmp.MP.RegionInfo", "Xmp.iptcExt.ImageRegion")
"""Lightroom's and digiKam's, Windows', and IPTC's."""
ORIENTATIONS = ("Exif.Image.Orientation", "Xmp.tiff.Orientation")
PEOPLE_KEYS = (PERSON_IN_IMAGE, *REGIONS, *ORIENTATIONS)
_IN_A_REGION = re.compile(r"([^\[]+\[\d+\])/(?:.*/)?[\w-]+:(\w+)$")


def listed(tags: Tags) -> str:
    """From the left, if everybody has a region."""
    regions = next(filter(None, (_named_regions(tags, key) for key in REGIONS)), {})
    names = [name.strip() for name in tags.get(PERSON_IN_IMAGE, []) if name.strip()]
    if len(regions) < 2 or None in regions.values() or not regions.keys() >= set(names):
        return "; ".join(dict.fromkeys([*names, *regions]))
    return LEFT_TO_RIGHT + "; ".join(sorted(regions, key=lambda name: regions[name] or 0))


def _named_regions(tags: Tags, structure: str) -> dict[str, float | None]:
    regions: dict[str, dict[str, str]] = defaultdict(dict)
    for key, texts in tags.items():
        if key.startswith(structure) and texts and (found := _IN_A_REGION.match(key)):
            regions[found[1]][found[2]] = texts[0].strip()
    orientation = next((tags[key][0] for key in ORIENTATIONS if tags.get(key)), "1")
    # IPTC's `Name` names the region, and not a person.
    label = dict(zip(REGIONS, ("Name", "PersonDisplayName", "PersonInImage"), strict=True))
    return {
        name: _from_left(region, orientation)
        for region in regions.values()
        if (name := region.get(label[structure])) and region.get("Type", "Face") == "Face"
    }


def _from_left(region: dict[str, str], orientation: str) -> float | None:
    """Regions lie on the stored pixels, which the orientation turns."""
    corner = region.get("Rectangle", "").split(",")[:2]
    with suppress(ValueError):
        x, y = (
            map(float, corner)
            if all(corner)
            else (float(region.get(axis, region.get(f"rb{axis.upper()}", ""))) for axis in "xy")
        )
        return {"2": -x, "3": -x, "5": y, "6": -y, "7": -y, "8": y}.get(orientation, x)
    return None


# A photo's caption and the facts about it, from one block of its metadata or a sidecar.

XMP = {
    "Xmp.dc.description": "caption",
    "Xmp.iptc.AltTextAccessibility": "alt_text",
    "Xmp.dc.creator": "creator",
    "Xmp.photoshop.Credit": "credit",
    "Xmp.photoshop.Headline": "headline",
    "Xmp.photoshop.DateCreated": "date",
    "Xmp.photoshop.Instructions": "notes",
    "Xmp.iptc.Location": "sublocation",
    "Xmp.photoshop.City": "city",
    "Xmp.photoshop.State": "state",
    "Xmp.photoshop.Country": "country",
}
IPTC = {
    "Iptc.Application2.Caption": "caption",
    "Iptc.Application2.Byline": "creator",
    "Iptc.Application2.Credit": "credit",
    "Iptc.Application2.Headline": "headline",
    "Iptc.Application2.DateCreated": "date",
    "Iptc.Application2.SpecialInstructions": "notes",
    "Iptc.Application2.SubLocation": "sublocation",
    "Iptc.Application2.City": "city",
    "Iptc.Application2.ProvinceState": "state",
    "Iptc.Application2.CountryName": "country",
}
FACTS = ("date", "notes", "people", "place")
PLACE = ("sublocation", "city", "state", "country")
LOCATIONS = ("Xmp.iptcExt.LocationShown", "Xmp.iptcExt.LocationCreated")
LOCATION_PARTS = ("Sublocation", "City", "ProvinceState", "CountryName")
TAKEN = ("Exif.Photo.DateTimeOriginal", "Xmp.exif.DateTimeOriginal")
EXIF_CAPTIONS = (
    *("Exif.Image.ImageDescription", "Xmp.tiff.ImageDescription", "Exif.Image.XPTitle"),
    *("Exif.Image.XPSubject", "Exif.Image.XPComment", "Exif.Photo.UserComment"),
)
CAMERA = ("Exif.Image.Make", "Exif.Image.Model", "Exif.Image.Software")
CHARACTER_SET = "Iptc.Envelope.CharacterSet"
ORIENTATION = "Xmp.tiff.Orientation"
WRITTEN, ORIGINAL = "Xmp.cutline.FormatVersion", "Xmp.cutline.OriginalDescription"
"""That a caption is an approved one, and the description that it replaced."""
NOTES_ID = "Xmp.cutline.NotesId"
"""Stands in a file for `ORIGINAL`, which only earlier releases wrote there."""
KEYS = (
    *(*XMP, *IPTC, *EXIF_CAPTIONS, *CAMERA, CHARACTER_SET, ORIENTATION),
    *(*LOCATIONS, *TAKEN, *PEOPLE_KEYS, WRITTEN, ORIGINAL, NOTES_ID),
)
TEXT_NAMES = {
    **dict.fromkeys(["caption", "description", "captionabstract"], "caption"),
    **dict.fromkeys(["creator", "byline", "photographer"], "creator"),
    **dict.fromkeys(["date", "datecreated"], "date"),
    **dict.fromkeys(["notes", "instructions", "specialinstructions"], "notes"),
    **dict.fromkeys(["people", "personinimage"], "people"),
    **dict.fromkeys(["place", "location", "sublocation"], "sublocation"),
    **{name: name for name in ("credit", "headline", "city", "state", "country")},
}
UNREAD_LINES = "Photos whose .txt sidecar has lines under other labels, which are not read"
FROM_EXIF = "Captions that were only in EXIF, where cameras and programs also write"
FURNITURE = "Captions that had a dateline, slug or note to editors, which was taken out"
CREDITED = "Captions that had a credit, which was taken out"
_MAKERS = (
    "olympus|sony|samsung|konica|minolta|kodak|sanyo|pentax|nikon|canon|fujifilm|casio|panasonic"
    "|ricoh|leica|vivitar|polaroid|moultrie|bushnell|medion|benq|hp|lg|dji|gopro|om"
)
_PLACEHOLDER = re.compile(
    rf"(?:(?:{_MAKERS}|digital|still|game|camera|pictures|dsc|csc|techwin|digimax)\b ?)+"
    r"|(?:[\w.-]+ ){1,2}digital (?:still )?camera(?-i:(?<=CAMERA))|<[^<>]*>|dcim[\\/\d].*"
    r"|exif_\w+|[\w-]+\.(?:jpe?g|png|tiff?|heic|dng)"
    r"|_?(?:img|dsc[nf]?|pict|pxl|dji|p)[_ -]?\d[\d_]{3,}"
    r"|default|untitled|screenshot|(?:binary|user) comments?|my beautiful picture|[-_.?* ]*"
    r"|(?:created (?:with|by) gimp|processed with vsco|file written by adobe|lead technologies"
    r"|creator: gd-jpeg|created with the gimp|shot (?:with|on) dxo).*",
    re.I,
)
# ImageJ, OME and tifffile keep in the description what they need to read the pixels, and some
# cameras list their settings there.
FOR_PROGRAMS = re.compile(
    r"\s*(?:\{\s*\"|<\?xml|<OME|(?:ImageJ|SCIFIO|shape)=)|.{0,500}[\0-\x08]"
    r"|(?:[\w .-]{1,30}[:=] ?-?\d[\d.]{0,20}(?:[;,\s]+|$)){3}|(?:[\w.]{1,60}=.{0,200}\n){3}"
)
# A phone's code for its shooting mode.
_MODE = re.compile(
    r"(?:cof|dav|dig|mde|[sh]dr|rhdr|hdrpl|rbt|rpt|ptr|btr|bty|fbt|edf|qrf|nor|oznor|ozedf|smart"
    r"|oplus)(?:_\w+)?"
)
# Phones fill UserComment with codes of every kind. It is never overwritten.
_CODES = re.compile(r"[!-~]*$|[\d ]*$|.*(?:[={}\\]|\w_\w|\w: ?[\d.-]+ ?[;,].*\w: ?[\d.-]+)")
# Instructions that are about using the photo, and the number that Facebook puts there.
_NOT_FOR_CAPTIONS = re.compile(
    r"^FBMD|^Credit:|\b(?:embargo\w*|editorial use|no (?:re)?sales?|no archiv\w+|mandatory credit"
    r"|licen[cs]e|all rights|(?:do )?not (?:for|to be|crop|use|publish)|use only|restrict\w+"
    r"|attn|please|pls|(?-i:OUT(?! (?:OF|BY|TO|ON|IN|AT|FOR|WITH|FROM)\b)))\b",
    re.I,
)


@dataclass(frozen=True, slots=True)
class Fields:
    caption: str = ""
    credit: str = ""
    headline: str = ""
    date: str = ""
    notes: str = ""
    """Its instructions, after any description that an approved caption replaced."""
    people: str = ""
    place: str = ""
    remarks: tuple[str, ...] = ()
    is_approved: bool = False
    """The caption was written back, and so the photographer's description is in `notes`."""
    original: str = field(default="", compare=False)
    """The photographer's description, as it was typed."""
    whole_caption: str = field(default="", compare=False)
    """The present one, with any dateline and credit."""
    alt_text: str = ""
    terms: str = ""
    """Its embargo, terms of use and `FILE`, between semicolons."""


def without_placeholders(tags: Tags) -> Tags:
    """Cameras put their name in EXIF's description, and editors copy it to the other blocks."""
    camera = set(" ".join(text for key in CAMERA for text in tags.get(key, [])).lower().split())
    captions = ("Xmp.dc.description", "Iptc.Application2.Caption", *EXIF_CAPTIONS)
    written = {key: " ".join(tags[key]).strip("\0 \r\n") for key in captions if key in tags}
    return tags | {
        key: []
        for key, text in written.items()
        if _PLACEHOLDER.fullmatch(text) or camera.issuperset(text.lower().split())
    }


def from_xmp(tags: Tags) -> Fields:
    found = {name: ", ".join(tags.get(key, [])) for key, name in XMP.items()}
    for location in LOCATIONS:
        if not any(map(found.get, PLACE)):
            parts = (tags.get(f"{location}[1]/Iptc4xmpExt:{part}", []) for part in LOCATION_PARTS)
            found |= dict(zip(PLACE, map("".join, parts), strict=True))
    read = _fields(found | {"people": listed(tags)})
    if not tags.get(WRITTEN):
        return read
    original = "".join(tags.get(ORIGINAL, []))
    credit = read.credit or credits.part(original)[1]
    return replace(read, credit=credit, is_approved=True, original=original)


def from_iptc(tags: Tags) -> Fields:
    return _fields(*iptc_texts(tags))


def iptc_texts(tags: Tags) -> tuple[dict[str, str], tuple[str, ...]]:
    """By the fields' names, and remarks on their character set."""
    written = {name: ", ".join(tags.get(key, [])) for key, name in IPTC.items()}
    return _decoded(written, "".join(tags.get(CHARACTER_SET, [])))


def from_exif(tags: Tags) -> Fields:
    for key in EXIF_CAPTIONS:
        text = re.sub(r"^charset=\S+ ", "", " ".join(tags.get(key, []))).strip("\0 ")
        is_code = _CODES.match(text[:500]) if key.endswith("UserComment") else _MODE.fullmatch(text)
        if not (is_code or FOR_PROGRAMS.match(text) or _PLACEHOLDER.fullmatch(text)):
            found = _fields(*_decoded({"caption": text}))
            return replace(found, remarks=(FROM_EXIF, *found.remarks))
    return Fields()


def from_camera(tags: Tags) -> Fields:
    return _fields({"date": next((tags[key][0] for key in TAKEN if tags.get(key)), "")})


def from_json(text: str) -> Fields:
    """Google Takeout's record of a photo. Any other JSON says nothing."""
    record = nesting.loads(text)
    is_takeout = isinstance(record, dict) and record.keys() & {"photoTakenTime", "title"}
    caption = record.get("description") if is_takeout else None
    if not isinstance(caption, str) or _PLACEHOLDER.fullmatch(caption.strip()):
        return Fields()
    return _fields({"caption": caption})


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


def _decoded(written: dict[str, str], declared: str = "") -> tuple[dict[str, str], tuple[str, ...]]:
    raw = {name: text.encode(errors="surrogateescape") for name, text in written.items()}
    codec, remarks = choose(b" ".join(raw.values()), declared)
    return {name: text.decode(codec) for name, text in raw.items()}, remarks


def _fields(found: dict[str, str], remarks: tuple[str, ...] = ()) -> Fields:
    caption, written_credit, had_furniture = credits.split(found.get("caption", ""))
    remarks += (FURNITURE,) * had_furniture + (CREDITED,) * bool(written_credit)
    creator, credit, headline, date, notes, pictured, *parts = (
        credits.tidy(found.get(name, ""))
        for name in ("creator", "credit", "headline", "date", "notes", "people", *PLACE)
    )
    if creator.casefold() not in credit.casefold():
        credit = "/".join(filter(None, [creator, credit]))
    date = re.sub(r"^(\d{4}):?(\d\d):?(\d\d)\b.*", r"\1-\2-\3", date)
    date = "" if re.match(r"0000|[ :]*$", date) else values.day(date) or ""
    terms = "; ".join(dict.fromkeys([*terms_in(found.get("caption", "")), *terms_in(notes)]))
    notes, place = _before_terms_of_use(notes), ", ".join(filter(None, parts))
    facts = credit or written_credit, headline, date, notes, pictured, place
    whole, alt_text = (found.get(name, "").strip("\0 \r\n") for name in ("caption", "alt_text"))
    return Fields(
        caption,
        *facts,
        remarks,
        original=whole,
        whole_caption=whole,
        alt_text=alt_text,
        terms=terms,
    )


def _before_terms_of_use(instructions: str) -> str:
    """What follows such a term is likely to be more of them."""
    clauses = re.split(r"(?<=;) |(?<=\w{3}[.!]) ", instructions)
    noted = takewhile(lambda one: not (_NOT_FOR_CAPTIONS.search(one) or terms_in(one)), clauses)
    return " ".join(noted).rstrip(";")
