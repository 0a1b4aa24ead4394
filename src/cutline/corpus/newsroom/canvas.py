"""Smooth shapes for small pictures: drawn large, then averaged down."""

from collections.abc import Sequence
from random import Random

from PIL import Image, ImageDraw

Colour = tuple[int, int, int]
Point = tuple[float, float]

SUPERSAMPLING = 3


class Canvas:
    """An image of `size` pixels, addressed as if it measured `units`, from its top left corner."""

    def __init__(self, mode: str, size: tuple[int, int], units: tuple[float, float]) -> None:
        width, height = size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING
        self._image = Image.new(mode, (width, height))
        self._draw = ImageDraw.Draw(self._image)
        self._across, self._down = width / units[0], height / units[1]

    def block(self, left: float, top: float, right: float, bottom: float, fill: Colour) -> None:
        self._draw.rectangle(self._scale([(left, top), (right, bottom)]), fill)

    def oval(self, x: float, y: float, across: float, down: float, fill: Colour) -> None:
        """An ellipse, by its centre and its two radii."""
        self._draw.ellipse(self._scale([(x - across, y - down), (x + across, y + down)]), fill)

    def dome(self, x: float, y: float, across: float, down: float, fill: Colour) -> None:
        """The upper half of an oval."""
        corners = self._scale([(x - across, y - down), (x + across, y + down)])
        self._draw.chord(corners, 180, 360, fill)

    def shape(self, points: Sequence[Point], fill: Colour) -> None:
        self._draw.polygon(self._scale(points), fill)

    def line(self, points: Sequence[Point], width: float, fill: Colour) -> None:
        self._draw.line(self._scale(points), fill, max(1, round(width * self._across)))

    def finish(self) -> Image.Image:
        return self._image.reduce(SUPERSAMPLING)

    def _scale(self, points: Sequence[Point]) -> list[Point]:
        return [(x * self._across, y * self._down) for x, y in points]


def mix(one: Colour, other: Colour, part: float) -> Colour:
    """`one`, moved `part` of the way to `other`."""
    return (
        round(one[0] + (other[0] - one[0]) * part),
        round(one[1] + (other[1] - one[1]) * part),
        round(one[2] + (other[2] - one[2]) * part),
    )


def vary(colour: Colour, rng: Random) -> Colour:
    """A slightly lighter or darker tone."""
    return mix(colour, rng.choice([(255, 255, 255), (30, 40, 60)]), rng.uniform(0, 0.12))
