"""The people whom an editor names by where they stand. Nothing here looks at a face."""

import re
from collections.abc import Iterable, Sequence

from cutline.corpus.sample import Box
from cutline.editorial.pictured import BLANK
from cutline.editorial.reviews import MOST_PEOPLE

SMALLEST_SHARE = 0.15
"""Of the largest person's area. Those who are smaller are in the background."""


def numbered(boxes: Iterable[Box]) -> tuple[Box, ...]:
    """The main figures, from the left."""
    largest = sorted(boxes, key=_area, reverse=True)[:MOST_PEOPLE]
    main = [box for box in largest if _area(box) >= SMALLEST_SHARE * _area(largest[0])]
    return tuple(sorted(main, key=lambda box: box.left + box.right))


def with_names(caption: str, before: Sequence[str], names: Sequence[str]) -> str:
    """The caption's blanks, and the names chosen `before`, filled from the left with `names`."""
    earlier = sorted(filter(None, before), key=len, reverse=True)
    pattern = "|".join([re.escape(BLANK), *(rf"(?<!\w){re.escape(one)}(?!\w)" for one in earlier)])
    slots: list[re.Match[str]] = []
    for found in re.finditer(pattern, caption):
        if found[0] == BLANK or all(found[0] != slot[0] for slot in slots):
            slots.append(found)
    filling = list(names if len(names) == len(slots) else filter(None, names))
    filling += [""] * len(slots)
    for slot, name in reversed(list(zip(slots, filling, strict=False))):
        caption = caption[: slot.start()] + (name or BLANK) + caption[slot.end() :]
    return caption


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
