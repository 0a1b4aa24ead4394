"""Blanking part of a photo, or all of it."""

import math
from collections.abc import Sequence

from PIL import Image, ImageColor

from cutline.conditions.boxes import clipped, moved_elsewhere, visible_part
from cutline.conditions.conditioned import Photo
from cutline.conditions.registry import Cover
from cutline.corpus.sample import Box
from cutline.support.files import digest

BLANK_SIZE = (256, 256)


def blank(colour: str) -> Photo:
    return Photo(f"blank/{colour}", lambda: Image.new("RGB", BLANK_SIZE, colour))


def covered(
    photo: Photo, cover: Cover, people: Sequence[Box], colour: str, crop: float | None, seed: int
) -> Photo:
    if not people and cover in ("cover", "random_cover"):
        return photo
    corners = [(box.left, box.top, box.right, box.bottom) for box in people]
    place = (crop, seed) if cover == "random_cover" else None
    return Photo(
        digest(photo.key, cover, corners, colour, place),
        lambda: paint(photo.load(), cover, people, colour, crop, seed),
    )


def paint(
    image: Image.Image,
    cover: Cover,
    people: Sequence[Box],
    colour: str,
    crop: float | None = None,
    seed: int = 0,
) -> Image.Image:
    """A copy of `image` under `cover`."""
    painted = image.copy()
    if cover == "random_cover":  # within what the encoder sees, so that as much is lost
        visible = visible_part(image, crop)
        people = moved_elsewhere(clipped(people, visible), visible, seed)
    elif cover == "silhouette":
        is_light = sum(ImageColor.getrgb(colour)[:3]) > 3 * 127
        painted.paste("black" if is_light else "white", (0, 0, *image.size))
    elif cover == "people_only":
        painted.paste(colour, (0, 0, *image.size))
    for box in people:
        pixels = _in_pixels(box, *image.size)
        painted.paste(image.crop(pixels) if cover == "people_only" else colour, pixels)
    return painted


def _in_pixels(box: Box, width: int, height: int) -> tuple[int, int, int, int]:
    """Rounded outwards, so that no rim of a person is left."""
    left, top = math.floor(box.left * width), math.floor(box.top * height)
    return left, top, math.ceil(box.right * width), math.ceil(box.bottom * height)
