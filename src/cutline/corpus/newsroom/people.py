"""People in the dress of their trade, each on a transparent tile of 60 by 100 units."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from PIL import Image

from cutline.corpus.newsroom.canvas import Canvas, Colour, mix

INK = (44, 42, 58)
WHITE = (255, 255, 255)
GOLD = (255, 214, 64)
SKINS = ((255, 222, 196), (240, 196, 158), (214, 162, 118), (170, 118, 82), (128, 86, 62))
HAIRS = ((48, 40, 42), (98, 64, 44), (170, 98, 54), (222, 186, 110), (190, 190, 196))


@dataclass(frozen=True, slots=True)
class Dress:
    coat: Colour
    trousers: Colour
    add_hat_and_trim: Callable[[Canvas, Colour], None]


def draw_person(trade: str, size: tuple[int, int], rng: Random) -> Image.Image:
    """An RGBA tile. The trade decides the dress and nothing else."""
    dress = DRESS[trade]
    skin = rng.choice(SKINS)
    canvas = Canvas("RGBA", size, (60, 100))
    _body(canvas, dress, skin, rng)
    _head(canvas, skin, rng)
    dress.add_hat_and_trim(canvas, dress.coat)
    tile = canvas.finish()
    return tile.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if rng.random() < 0.5 else tile


def _body(canvas: Canvas, dress: Dress, skin: Colour, rng: Random) -> None:
    edge = mix(dress.coat, INK, 0.45)
    for x in (22, 38):
        canvas.block(x - 6, 80, x + 6, 95, dress.trousers)
        canvas.dome(x, 98, 8, 6, INK)
    waving = rng.random() < 0.35
    for shoulder, hand in (((17, 51), (7, 72)), ((43, 54), (53, 39) if waving else (53, 72))):
        canvas.line([shoulder, hand], 12, edge)
        canvas.line([shoulder, hand], 9, dress.coat)
        canvas.oval(*hand, 4.6, 4.6, skin)
    for inset, colour in ((0, edge), (1.5, dress.coat)):
        half = [(10, 45 + inset), (17 - inset, 50), (20 - inset, 85 - inset)]
        outline = [(30 + x, y) for x, y in half] + [(30 - x, y) for x, y in reversed(half)]
        canvas.shape(outline, colour)


def _head(canvas: Canvas, skin: Colour, rng: Random) -> None:
    length = rng.choice([8, 8, 14])
    canvas.oval(30, 22 + length, 17, length, rng.choice(HAIRS))
    canvas.oval(30, 34, 14, 13.5, skin)
    gaze = rng.uniform(-1.5, 1.5)
    for side in (-1, 1):
        canvas.oval(30 + gaze + side * 5.5, 33, 1.6, 2, INK)
        canvas.oval(30 + gaze + side * 9, 38.5, 2.4, 1.7, mix(skin, (240, 110, 110), 0.4))
    smile = [(26 + gaze, 40), (28.5 + gaze, 42), (31.5 + gaze, 42), (34 + gaze, 40)]
    canvas.line(smile, 1.4, mix(skin, (90, 30, 40), 0.75))


def _chef(canvas: Canvas, coat: Colour) -> None:
    for grow, colour in ((1.5, mix(coat, INK, 0.45)), (0, coat)):
        canvas.block(17 - grow, 14, 43 + grow, 25 + grow, colour)
        for x, y in ((17, 13), (30, 11), (43, 13)):
            canvas.oval(x, y, 9 + grow, 7.5 + grow, colour)
    canvas.shape([(21, 47), (39, 47), (30, 56)], INK)
    for y in (61, 69, 77):
        canvas.oval(24, y, 1.8, 1.8, INK)
        canvas.oval(36, y, 1.8, 1.8, INK)


def _firefighter(canvas: Canvas, coat: Colour) -> None:
    canvas.dome(30, 24, 18, 20, coat)
    canvas.oval(30, 24, 26, 4, mix(coat, INK, 0.25))
    canvas.shape([(25, 9), (35, 9), (35, 16), (30, 20), (25, 16)], GOLD)
    for y in (61, 75):
        canvas.line([(13, y), (47, y)], 4, (236, 240, 244))


def _builder(canvas: Canvas, coat: Colour) -> None:
    canvas.dome(30, 25, 19, 19, mix(GOLD, INK, 0.35))
    canvas.dome(30, 25, 17.5, 17.5, GOLD)
    canvas.block(27, 5, 33, 22, coat)
    canvas.block(8, 22, 52, 26, coat)
    for x in (21, 39):
        canvas.line([(x, 48), (x, 74)], 5, (252, 255, 96))
    canvas.block(12, 73, 48, 78, (104, 66, 40))


def _surgeon(canvas: Canvas, coat: Colour) -> None:
    canvas.dome(30, 27, 19.5, 19, mix(coat, INK, 0.45))
    canvas.dome(30, 26, 18, 16.5, coat)
    canvas.shape([(17, 37), (43, 37), (38, 47), (22, 47)], (206, 246, 244))
    canvas.line([(21, 49), (23, 61), (30, 65), (37, 61), (39, 49)], 2, INK)
    canvas.line([(30, 65), (30, 72)], 2, INK)
    canvas.oval(30, 74, 3.2, 3.2, WHITE)


def _pilot(canvas: Canvas, coat: Colour) -> None:
    canvas.oval(30, 14, 23, 8, coat)
    canvas.block(14, 15, 46, 24, coat)
    canvas.block(14, 21, 46, 23, GOLD)
    canvas.oval(30, 26, 17, 2.8, INK)
    canvas.oval(30, 14, 4, 3, GOLD)
    canvas.shape([(23, 47), (37, 47), (30, 64)], WHITE)
    canvas.line([(30, 48), (30, 63)], 3, INK)
    canvas.line([(36, 63), (45, 63)], 2.4, GOLD)


def _painter(canvas: Canvas, coat: Colour) -> None:
    canvas.line([(28, 12), (30, 4)], 3, coat)
    canvas.oval(27, 18, 24, 9, coat)
    canvas.oval(30, 25, 16, 2.4, mix(coat, INK, 0.35))
    canvas.oval(17, 70, 13, 9, (244, 220, 176))
    for x, y, paint in ((10, 70, (70, 130, 220)), (17, 66, (230, 80, 70)), (23, 72, (80, 170, 90))):
        canvas.oval(x, y, 2.6, 2.6, paint)


DRESS = {
    "chef": Dress(WHITE, (64, 62, 76), _chef),
    "firefighter": Dress((222, 32, 40), (168, 24, 34), _firefighter),
    "builder": Dress((255, 160, 0), (104, 66, 40), _builder),
    "surgeon": Dress((0, 204, 176), (0, 158, 140), _surgeon),
    "pilot": Dress((24, 52, 168), (20, 36, 112), _pilot),
    "painter": Dress((196, 48, 204), (108, 36, 132), _painter),
}
