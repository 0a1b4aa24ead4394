import io
import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps, PngImagePlugin

from cutline.core.html import thumbnail
from cutline.formats.images import pixel_limit, prepare
from cutline.formats.records import Reason, UnusableImage

RUST = (200, 80, 30)


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def stored(encoded, size=256):
    with pixel_limit():
        image = Image.open(io.BytesIO(prepare(encoded, size).encoded))
    assert image.mode == "RGB"
    return image


def scene(width, height):
    colours = np.random.default_rng(0).integers(0, 256, (3, 4, 3), np.uint8)
    return Image.fromarray(colours).resize((width, height), Image.Resampling.BICUBIC)


def distance(one, other):
    assert one.size == other.size
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_a_photo_that_needs_no_change_keeps_its_bytes(kind):
    encoded = saved(scene(400, 256), kind)
    assert prepare(encoded, 256).encoded == encoded


SECRET = b"Ana, aged 9, 555-0100"


def described(kind, **options):
    """With the secret in every place that the kind has for one, and after its end."""
    exif, texts = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010E] = SECRET.decode()
    exif[0x8825] = {1: "N", 2: (51.0, 30.0, 0.0)}
    texts.add_text("Comment", SECRET.decode())
    texts.add(b"prVt", SECRET, after_idat=True)
    places = {"exif": exif.tobytes(), "xmp": SECRET, "comment": SECRET, "icc_profile": SECRET}
    return saved(scene(120, 80), kind, pnginfo=texts, **places, **options) + SECRET


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("PNG", {}),
        ("JPEG", {}),
        ("JPEG", {"progressive": True}),
        ("JPEG", {"restart_marker_blocks": 2}),
        ("JPEG", {"keep_rgb": True}),
    ],
)
def test_metadata_goes_and_every_pixel_stays(kind, options):
    source = described(kind, **options)
    encoded = prepare(source, 256).encoded
    assert encoded == saved(scene(120, 80), kind, **options)
    assert distance(Image.open(io.BytesIO(encoded)), Image.open(io.BytesIO(source))) == 0


def test_a_thumbnail_a_comment_between_scans_and_stray_bytes_go():
    plain = saved(scene(120, 80), "JPEG", progressive=True)
    jfif = b"\xff\xe0\0\x25" + plain[6:18] + b"\7\1" + SECRET
    comment, last_scan = b"\xff\xfe\0\x17" + SECRET, plain.rindex(b"\xff\xda")
    source = plain[:2] + jfif + SECRET + plain[20:last_scan] + comment + plain[last_scan:]
    assert prepare(source, 256).encoded == plain


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
@pytest.mark.parametrize("size", [40, 256])
def test_no_stored_photo_holds_metadata(kind, size):
    assert SECRET not in prepare(described(kind), size).encoded


def test_an_older_corpus_lets_no_metadata_out(imported, records, desk, monkeypatch):
    def as_it_came(path, *_):
        return replace(prepare(path, 256), encoded=path.read_bytes())

    (desk / records[0]["image"]).write_bytes(described("JPEG"))
    monkeypatch.setattr("cutline.data.writer.prepare", as_it_came)
    image = imported(records).image("000")
    assert (image.info, dict(image.getexif())) == ({}, {})
    assert SECRET not in thumbnail(image)


@pytest.mark.parametrize(("kind", "tolerance"), [("JPEG", 1.5), ("PNG", 0)])
def test_scaling_matches_a_plain_lanczos_resize(kind, tolerance):
    encoded = saved(scene(1203, 801), kind)
    plain = Image.open(io.BytesIO(encoded)).resize((96, 64), Image.Resampling.LANCZOS)
    assert distance(stored(encoded, 64), plain) <= tolerance


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_rotation_matches_pillow(kind, orientation):
    image = scene(120, 80)
    image.getexif()[0x0112] = orientation
    upright = ImageOps.exif_transpose(image).reduce(2)
    result = stored(saved(image, kind, exif=image.getexif()), 40)
    assert distance(result, upright) < 4
    assert 0x0112 not in result.getexif()


@pytest.mark.parametrize(
    ("image", "kind", "options", "colour"),
    [
        (Image.new("RGB", (8, 8), RUST).convert("CMYK"), "JPEG", {}, RUST),
        (Image.new("RGB", (8, 8), RUST).convert("CMYK"), "TIFF", {"icc_profile": b"no"}, RUST),
        (Image.new("RGB", (8, 8), RUST).quantize(), "GIF", {}, RUST),
        (Image.new("RGB", (8, 8), RUST), "JPEG", {"exif": b"Exif\0\0broken"}, RUST),
        (Image.new("L", (8, 8), 90), "JPEG", {}, (90, 90, 90)),
        (Image.new("1", (8, 8), 1), "PNG", {}, (255, 255, 255)),
        (Image.new("I;16", (8, 8), 90 * 257), "PNG", {}, (90, 90, 90)),
        (Image.new("I;16B", (8, 8), 90 * 257), "TIFF", {}, (90, 90, 90)),
        (Image.new("F", (8, 8), 0.2), "TIFF", {}, (51, 51, 51)),
        (Image.new("RGBA", (8, 8), (0, 0, 0, 128)), "PNG", {}, (127, 127, 127)),
        (Image.new("LA", (8, 8), (0, 0)), "PNG", {}, (255, 255, 255)),
        (Image.new("P", (8, 8), 0), "PNG", {"transparency": 0}, (255, 255, 255)),
        (Image.new("RGB", (8, 8), RUST), "PNG", {"transparency": RUST}, (255, 255, 255)),
    ],
)
def test_every_mode_becomes_its_true_colour(image, kind, options, colour):
    assert stored(saved(image, kind, **options)).getpixel((4, 4)) == pytest.approx(colour, abs=3)


def test_cmyk_goes_through_its_profile():
    """A press that prints only its black ink. Half of it gives L* 50, which is 119 in sRGB."""
    identity = struct.pack(">9i", *(65536 * (n % 4 == 0) for n in range(9)))
    ramp, grid = bytes(range(256)), bytes([255, 128, 128, 0, 128, 128]) * 2**3
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + identity + ramp * 4 + grid + ramp * 3
    header = struct.pack(">I4x4s12s12x4s", 144 + len(table), b"\2\0\0\0", b"prtrCMYKLab ", b"acsp")
    profile = header.ljust(128, b"\0") + struct.pack(">I4sII", 1, b"A2B0", 144, len(table)) + table
    photo = saved(Image.new("CMYK", (8, 8), (0, 200, 0, 128)), "JPEG", icc_profile=profile)
    assert stored(photo).getpixel((4, 4)) == pytest.approx((119, 119, 119), abs=3)


def test_the_hash_follows_the_pixels_not_the_file():
    image = scene(20, 10)
    png, bmp, other = saved(image, "PNG"), saved(image, "BMP"), saved(image.rotate(180), "PNG")
    hashes = [prepare(encoded, 256).pixel_hash for encoded in (png, bmp, other)]
    assert hashes[0] == hashes[1] != hashes[2]


def claiming(side):
    """A small PNG whose header claims to be `side` pixels square."""
    encoded = saved(Image.new("1", (1, 1)), "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + encoded[24:29]
    return encoded[:12] + header + struct.pack(">I", zlib.crc32(header)) + encoded[33:]


@pytest.mark.parametrize(
    ("encoded", "reason"),
    [
        (claiming(14_200), Reason.IMAGE_LARGE),
        (claiming(60_000), Reason.IMAGE_LARGE),
        (saved(scene(99, 99), "JPEG")[:-200], Reason.IMAGE_UNREADABLE),
        (saved(scene(9, 9), "EPS"), Reason.IMAGE_UNREADABLE),
        (b"", Reason.IMAGE_UNREADABLE),
    ],
    ids=["large", "huge", "cut short", "postscript", "empty"],
)
def test_unusable_images_say_why(encoded, reason):
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(UnusableImage) as raised:
        stored(encoded)
    assert (raised.value.reason, Image.MAX_IMAGE_PIXELS) == (reason, limit)
