"""Who a photo's metadata says is in it. The names were typed by somebody; no face is looked at."""

import re
from collections import defaultdict
from contextlib import suppress

from cutline.importers.tags.reading import Tags

LEFT_TO_RIGHT = "L-R: "
PERSON_IN_IMAGE = "Xmp.iptcExt.PersonInImage"
REGIONS = ("Xmp.mwg-rs.Regions", "Xmp.MP.RegionInfo", "Xmp.iptcExt.ImageRegion")
"""Lightroom's and digiKam's, Windows', and IPTC's."""
ORIENTATIONS = ("Exif.Image.Orientation", "Xmp.tiff.Orientation")
KEYS = (PERSON_IN_IMAGE, *REGIONS, *ORIENTATIONS)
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
