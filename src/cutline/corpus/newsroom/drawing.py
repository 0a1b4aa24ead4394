"""A scene as a picture, with the true boxes of its people."""

from random import Random

from PIL import Image

from cutline.corpus.newsroom.canvas import Canvas
from cutline.corpus.newsroom.people import draw_person
from cutline.corpus.newsroom.places import GROUND, paint_place
from cutline.corpus.newsroom.stories import Scene
from cutline.corpus.sample import Box

SIDE = 96
# Width and height in pixels, by head count: together just under a fifth of the frame.
BOX_SIZES = {1: ((33, 55), (34, 54), (32, 54)), 2: ((23, 40), (24, 38), (23, 39))}
HIGHEST_FEET = round(SIDE * GROUND / 100) + 3


def draw_scene(scene: Scene, rng: Random) -> tuple[Image.Image, list[Box]]:
    """The picture, and its boxes from left to right. Trades change no pixel outside the boxes."""
    canvas = Canvas("RGB", (SIDE, SIDE), (100, 100))
    paint_place(canvas, scene.place_kind, rng)
    picture = canvas.finish()
    boxes = []
    for trade, (left, top, width, height) in zip(
        scene.trades, _arrange(len(scene.trades), rng), strict=True
    ):
        tile = draw_person(trade, (width, height), rng)
        picture.paste(tile, (left, top), tile)
        boxes.append(Box(left / SIDE, top / SIDE, (left + width) / SIDE, (top + height) / SIDE))
    return picture, boxes


def _arrange(count: int, rng: Random) -> list[tuple[int, int, int, int]]:
    """Left, top, width and height of boxes that stand on the ground and never overlap."""
    if not count:
        return []
    width, height = rng.choice(BOX_SIZES[count])
    gaps = sorted(rng.randint(0, SIDE - count * width) for _ in range(count))
    return [
        (gap + index * width, rng.randint(HIGHEST_FEET, SIDE) - height, width, height)
        for index, gap in enumerate(gaps)
    ]
