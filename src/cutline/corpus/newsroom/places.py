"""Backgrounds, on a canvas of 100 by 100 units.

Each kind of place fills the frame's width with its own ground and skyline, so that it can be told
whichever fifth of the picture is covered.
"""

from collections.abc import Callable
from random import Random

from cutline.corpus.newsroom.canvas import Canvas, Colour, mix, vary

GROUND = 60
"""Every place has firm ground from here down."""

WHITE = (252, 252, 250)
SKIES = (  # overhead, horizon
    ((122, 182, 232), (214, 236, 248)),
    ((146, 204, 226), (246, 242, 218)),
    ((170, 176, 226), (255, 216, 196)),
    ((238, 184, 176), (255, 234, 190)),
    ((168, 188, 208), (230, 235, 238)),
)
WALLS = ((204, 138, 120), (226, 196, 160), (136, 152, 180), (176, 160, 190), (112, 128, 150))
PASTELS = ((232, 140, 124), (246, 208, 130), (140, 196, 186), (170, 160, 214), WHITE)


def paint_place(canvas: Canvas, kind: str, rng: Random) -> None:
    _sky(canvas, rng)
    _PAINTERS[kind](canvas, rng)


def _spread(count: int, rng: Random) -> list[float]:
    """Positions across the frame, irregular but never bunched."""
    return [(index + rng.uniform(0.15, 0.85)) * 100 / count for index in range(count)]


def _sky(canvas: Canvas, rng: Random) -> None:
    overhead, horizon = rng.choice(SKIES)
    for top in range(0, GROUND, 3):
        canvas.block(0, top, 100, top + 3, mix(overhead, horizon, min(top / 42, 1)))
    if rng.random() < 0.6:
        x, y = rng.uniform(8, 92), rng.uniform(7, 18)
        canvas.oval(x, y, 5, 5, (255, 246, 204))
    for x in _spread(rng.randint(1, 3), rng):
        y, size = rng.uniform(7, 22), rng.uniform(2.5, 4.5)
        canvas.oval(x, y, size * 2.4, size * 0.6, WHITE)
        canvas.dome(x - size * 0.5, y, size, size * 1.3, WHITE)
        canvas.dome(x + size * 0.8, y, size * 0.8, size * 0.9, WHITE)


def _harbour(canvas: Canvas, rng: Random) -> None:
    shore, sea = rng.uniform(28, 34), vary((70, 154, 196), rng)
    canvas.block(0, shore, 100, GROUND, sea)
    for x in _spread(9, rng):
        y = rng.uniform(shore + 3, GROUND - 3)
        canvas.line([(x - 3, y), (x + 3, y)], 0.7, mix(sea, WHITE, 0.5))
    tower, *boats = rng.sample(_spread(4, rng), 4)
    canvas.dome(tower, shore + 3, 10, 5, (128, 134, 140))
    for band, colour in enumerate([WHITE, (216, 118, 108)] * 2):
        half, base = 3.6 - band * 0.3, shore - band * 4.5
        canvas.block(tower - half, base - 4.5, tower + half, base, colour)
    canvas.dome(tower, shore - 18, 2.6, 4, (250, 224, 140))
    for x in boats:
        y = rng.uniform(shore + 8, GROUND - 8)
        canvas.shape([(x - 8, y), (x + 8, y), (x + 5, y + 4), (x - 5, y + 4)], (72, 78, 104))
        canvas.shape([(x, y - 17), (x + 8, y - 1), (x, y - 1)], WHITE)
        canvas.shape([(x - 1, y - 13), (x - 1, y - 1), (x - 7, y - 1)], rng.choice(PASTELS))
    wood = vary((184, 142, 106), rng)
    seam = mix(wood, (70, 50, 40), 0.4)
    canvas.block(0, GROUND - 2, 100, 100, wood)
    for x in range(rng.randrange(-10, 0), 110, 10):
        canvas.line([(x, GROUND - 2), (50 + (x - 50) * 1.7, 100)], 0.7, seam)
    for x in range(rng.randrange(20), 100, 24):
        canvas.block(x - 1.5, GROUND - 7, x + 1.5, GROUND, seam)


def _city(canvas: Canvas, rng: Random) -> None:
    left = rng.uniform(-8, 0)
    while left < 100:
        columns, roof = rng.randint(2, 3), rng.uniform(8, 34)
        right, wall = left + columns * 6 + 3, rng.choice(WALLS)
        canvas.block(left, roof, right, GROUND, wall)
        canvas.block(left, roof, right, roof + 1.5, mix(wall, (50, 50, 70), 0.3))
        for y in range(round(roof) + 4, GROUND - 8, 8):
            for column in range(columns):
                x = left + 3 + column * 6
                glass = (255, 236, 170) if rng.random() < 0.4 else (222, 236, 244)
                canvas.block(x, y, x + 2.8, y + 4, glass)
        left = right + rng.uniform(0, 2)
    kerb = rng.uniform(68, 74)
    canvas.block(0, GROUND - 3, 100, kerb, (206, 202, 200))
    canvas.block(0, kerb, 100, 100, vary((122, 126, 140), rng))
    for x in range(rng.randrange(-20, 0), 100, 22):
        canvas.block(x, kerb + 14, x + 11, kerb + 15.5, (238, 236, 226))
    for x in _spread(2, rng):
        canvas.line([(x, kerb - 4), (x, kerb - 26)], 1, (66, 72, 92))
        canvas.oval(x, kerb - 27, 2.4, 2.4, (255, 244, 196))


def _farm(canvas: Canvas, rng: Random) -> None:
    for x in _spread(3, rng):
        canvas.dome(x, 48, rng.uniform(28, 40), rng.uniform(8, 17), vary((166, 200, 126), rng))
    wheat = vary((236, 208, 132), rng)
    furrow = mix(wheat, (160, 116, 56), 0.35)
    canvas.block(0, 46, 100, 100, wheat)
    tilt = rng.uniform(-5, 5)
    for row in (57, 63, 70, 78, 87, 97):
        canvas.line([(0, row - tilt), (100, row + tilt)], row / 55, furrow)
    barn, mill, hay = rng.sample(_spread(3, rng), 3)
    gable = [(barn - 11, 37), (barn - 7, 29), (barn, 26), (barn + 7, 29), (barn + 11, 37)]
    canvas.shape([(barn - 11, 51), *gable, (barn + 11, 51)], (190, 106, 92))
    canvas.line(gable, 1.6, WHITE)
    canvas.block(barn - 4, 41, barn + 4, 51, (250, 236, 216))
    canvas.shape([(mill - 5, 50), (mill - 2.5, 27), (mill + 2.5, 27), (mill + 5, 50)], WHITE)
    across, down = rng.choice([(9, 9), (11, 6), (6, 11)])
    canvas.line([(mill - across, 28 - down), (mill + across, 28 + down)], 2, (140, 108, 84))
    canvas.line([(mill + down, 28 - across), (mill - down, 28 + across)], 2, (140, 108, 84))
    canvas.dome(hay, 53, 7, 10, furrow)
    for x in _spread(3, rng):
        y = rng.uniform(66, 94)
        canvas.oval(x, y, 4.5, 4, furrow)
        canvas.oval(x, y, 2.5, 2.2, mix(wheat, WHITE, 0.3))


def _forest(canvas: Canvas, rng: Random) -> None:
    for x in _spread(7, rng):
        _pine(canvas, x, 54, rng.uniform(30, 44), (132, 180, 150))
    grass = vary((124, 176, 108), rng)
    canvas.block(0, 51, 100, 100, grass)
    for x in _spread(5, rng):
        foot = rng.uniform(55, 63)
        canvas.block(x - 1.5, foot - 8, x + 1.5, foot, (118, 88, 68))
        _pine(canvas, x, foot - 6, rng.uniform(34, 48), vary((62, 126, 90), rng))
    for x in _spread(4, rng):
        canvas.dome(x, rng.uniform(72, 100), rng.uniform(6, 9), 6, vary((88, 148, 92), rng))
    for x in _spread(8, rng):
        canvas.oval(x, rng.uniform(66, 98), 1.1, 1.1, rng.choice(PASTELS))


def _pine(canvas: Canvas, x: float, foot: float, height: float, needles: Colour) -> None:
    for tier in range(3):
        base, half = foot - tier * height / 4, height * (0.27 - tier * 0.06)
        canvas.shape([(x - half, base), (x, base - height / 2), (x + half, base)], needles)


def _mountain(canvas: Canvas, rng: Random) -> None:
    for count, highest, rock in ((4, 20, (170, 178, 208)), (3, 10, (124, 134, 172))):
        for x in _spread(count, rng):
            top = rng.uniform(highest, highest + 14)
            half, tone = (GROUND - top) * 0.7, vary(rock, rng)
            canvas.shape([(x - half, GROUND), (x, top), (x + half, GROUND)], tone)
            shade = mix(tone, (60, 64, 110), 0.25)
            canvas.shape([(x + 4, GROUND), (x, top), (x + half, GROUND)], shade)
            cap = [(0, 0), (9, 13), (4, 10.5), (1, 15), (-3, 10.5), (-9, 13)]
            canvas.shape([(x + across, top + down) for across, down in cap], WHITE)
    canvas.block(0, GROUND - 3, 100, 100, (216, 228, 244))
    for x in _spread(4, rng):
        canvas.dome(x, rng.uniform(68, 102), rng.uniform(14, 24), 5, (236, 242, 252))
    for x in _spread(3, rng):
        y = rng.uniform(64, 96)
        canvas.shape([(x - 4, y), (x - 2, y - 4), (x + 2, y - 3), (x + 4, y)], (146, 154, 184))
    for x in _spread(12, rng):
        canvas.oval(x, rng.uniform(2, 56), 0.6, 0.6, WHITE)


_PAINTERS: dict[str, Callable[[Canvas, Random], None]] = {
    "harbour": _harbour,
    "city": _city,
    "farm": _farm,
    "forest": _forest,
    "mountain": _mountain,
}
