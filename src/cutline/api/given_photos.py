"""A photo as a caller gives it, made upright and RGB by the code that prepares a corpus's."""

import io
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import BinaryIO

from PIL import ExifTags, Image

from cutline.api.inputs import AnyPath, as_path, is_file, shortened, wrong_type
from cutline.conditions.conditioned import IS_CROPPED
from cutline.corpus.photos import UPRIGHT, pixel_limit, prepare
from cutline.corpus.records import UnusableImage
from cutline.importers.archives.metadata import Describer
from cutline.support.errors import InputError, described

AnyPhoto = AnyPath | Image.Image | bytes | BinaryIO
SHORTER_SIDE = 768
_TAKEN = "a path, a PIL image, an image file's bytes, or a file opened with 'rb'"
_KEPT_BY_TIFF = ("RGB", "RGBA", "CMYK", "I", "I;16", "I;16L", "I;16B", "F")


def read_photo(photo: AnyPhoto) -> Image.Image:
    source: Path | bytes
    if isinstance(photo, str | PathLike):
        if not is_file(photo):
            raise InputError(f"{shortened(str(photo))}: there is no such photo. Check the path.")
        source = as_path(photo)
        name, orientation = str(source), Describer().orientation(source)
    else:
        source, name, orientation = _encoded(photo), "The photo", None
    try:
        with pixel_limit():
            prepared = prepare(source, SHORTER_SIDE, orientation)
            image = Image.open(io.BytesIO(prepared.encoded)).convert("RGB")
    except UnusableImage as problem:
        remedy = "Export it as JPEG or PNG, at under 200 megapixels."
        raise InputError(f"{name}: {problem.reason}. {remedy}") from None
    if isinstance(photo, Image.Image) and photo.info.get(IS_CROPPED):
        image.info[IS_CROPPED] = True
    return image


def _encoded(photo: object) -> bytes:
    if isinstance(photo, bytes | bytearray | memoryview):
        return bytes(photo)
    try:
        if isinstance(photo, Image.Image):
            return _as_tiff(photo)
        if hasattr(photo, "read") and isinstance(photo.read(0), bytes):
            return _whole(photo)  # type: ignore[arg-type]
    except (OSError, ValueError, AssertionError) as error:  # Pillow asserts that a file is open
        raise InputError(
            f"The photo cannot be read ({described(error)}). It may be closed or damaged: open it "
            "again, or give its path."
        ) from None
    raise wrong_type("The photo", photo, _TAKEN)


def _whole(file: BinaryIO) -> bytes:
    """From its start, as Pillow reads a file, so that a cell can be run twice."""
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    place = file.tell()
    file.seek(0)
    content = file.read()
    file.seek(place)
    return content


def _as_tiff(given: Image.Image) -> bytes:
    """TIFF is quick to write, and holds deep levels and inks without loss."""
    if 0 in given.size:
        raise InputError("The photo has no pixels. Check how it was cropped.")
    image = given.copy()
    with suppress(Exception):  # broken metadata is no reason to lose a photo
        image = image.transpose(UPRIGHT[given.getexif()[ExifTags.Base.Orientation]])
    if image.mode in ("I", "F") and _has_8_bit_levels(image):
        image = image.convert("L")
    if image.mode == "I;16N":  # which Pillow would clip
        image = Image.frombytes("I;16", image.size, image.tobytes(), "raw", "I;16N")
    if image.mode == "La":  # which Pillow converts to nothing else
        image = image.convert("LA")
    if image.has_transparency_data:
        image = image.convert("RGBA")
    elif image.mode not in _KEPT_BY_TIFF:
        image = image.convert("RGB")
    image.info = {"icc_profile": image.info.get("icc_profile")}
    image.save(file := io.BytesIO(), "TIFF")
    return file.getvalue()


def _has_8_bit_levels(image: Image.Image) -> bool:
    """As `convert` leaves them. A file's run to 65,535, or to 1 if they are floats."""
    brightest = image.getextrema()[1]
    return isinstance(brightest, int | float) and 1 < brightest <= 255
