"""Photos, their sidecars and their captions."""

import json
from contextlib import suppress
from pathlib import Path

import exiv2
from fuzzing import Target
from PIL import Image
from pillow_heif import register_heif_opener

from cutline.formats import credits
from cutline.formats.images import pixel_limit, prepare
from cutline.formats.metadata.description import Describer
from cutline.formats.records import UnusableImage

CAPTION = "Zoë Quill waits on the quay."
WIRE = f"FILE - PORTLOW, WALES - MAY 02: {CAPTION} (Photo by Bo Lind/AFP) NO SALES. NO ARCHIVES."
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/">'
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
    'xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:tiff="http://ns.adobe.com/tiff/1.0/" '
    f'tiff:Orientation="6"><dc:description><rdf:Alt><rdf:li xml:lang="x-default">{WIRE}</rdf:li>'
    "</rdf:Alt></dc:description></rdf:Description></rdf:RDF></x:xmpmeta>"
)


def photos(folder: Path) -> list[Path]:
    register_heif_opener()
    image, exif = Image.linear_gradient("L").resize((16, 8)).convert("RGB"), Image.Exif()
    exif.update({270: "The quay at dawn.", 274: 6})
    files = [folder / f"a.{suffix}" for suffix in ("jpg", "png", "tif", "webp", "heic")]
    for file in [*files, folder / "whole.jpg"]:
        image.save(file, exif=exif.tobytes(), xmp=XMP.encode())
    for file in files[:3]:
        (tagged := exiv2.ImageFactory.open(str(file))).readMetadata()
        tagged.iptcData()["Iptc.Application2.Caption"] = "The quay."
        tagged.xmpData()["Xmp.dc.description"] = WIRE
        tagged.writeMetadata()
    return files


def sidecars(folder: Path) -> list[Path]:
    photos(folder)
    takeout = json.dumps({"title": "a.jpg", "description": WIRE, "photoTakenTime": {}})
    texts = {"a.xmp": XMP, "a.txt": f"Caption: {WIRE}\nDate: 2 May 2021", "a.jpg.json": takeout}
    for name, text in texts.items():
        (folder / name).write_text(text, "utf-8")
    return [folder / name for name in texts]


def read_photo(file: Path) -> None:
    describe = Describer()
    json.dumps(describe(file).caption, ensure_ascii=False).encode()
    with suppress(UnusableImage), pixel_limit():
        prepare(file, 8, describe.orientation(file))
    assert describe(file.with_name("whole.jpg")).caption == CAPTION, "the next photo was misread"


def captions(folder: Path) -> list[Path]:
    (file := folder / "caption.txt").write_text(f"{WIRE} REUTERS/Bo van Lind/File Photo", "utf-8")
    return [file]


TARGETS = {
    "photo": Target(photos, read_photo),
    "sidecar": Target(sidecars, lambda file: read_photo(file.with_name("a.jpg"))),
    "caption": Target(captions, lambda file: credits.part(file.read_text("utf-8", "replace"))),
}
