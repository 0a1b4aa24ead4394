"""Which cell plays which part in a comparison, and what to call it."""

from collections.abc import Collection
from dataclasses import replace

from cutline.study.cells import FLOOR, Cell

TEXT_CONDITIONS = frozenset({"em", "nem", "eo"})
"""These change the article, so a text-only model has its own cell under each."""
PHOTO_NAMES = {"original": "right photo", "incongruent": "wrong photo"}


def is_original(cell: Cell) -> bool:
    return cell.train_condition == cell.condition == "original"


def text_only_twin(cell: Cell) -> Cell | None:
    """The same model reading the same text with no photo."""
    if cell.vision == "none":
        return None
    trained, tested = (
        condition if condition in TEXT_CONDITIONS else "original"
        for condition in (cell.train_condition, cell.condition)
    )
    return Cell(cell.model, "none", trained, tested)


def with_wrong_photo(cell: Cell) -> Cell:
    return replace(cell, condition="incongruent")


def floor_under(cell: Cell) -> Cell | None:
    return None if cell.model == FLOOR else Cell(FLOOR)


def primary_cell(cells: Collection[Cell]) -> Cell | None:
    """The vision cell of the first model that was also run without the photo."""
    paired = [cell for cell in cells if is_original(cell) and text_only_twin(cell) in cells]
    models = [cell.model for cell in cells]
    return min(paired, key=lambda cell: models.index(cell.model), default=None)


def label(cell: Cell, cells: Collection[Cell]) -> str:
    """A name that tells `cell` from the rest, giving the model and encoder only if they vary."""
    if cell.model == FLOOR:
        return "Floor (no model)"
    if cell.vision == "none":
        parts = ["no photo"] + ([] if cell.condition == "original" else [cell.condition])
    else:
        parts = [PHOTO_NAMES.get(cell.condition, cell.condition)]
        if len({other.vision for other in cells} - {"none"}) > 1:
            parts.append(cell.vision)
    if cell.train_condition not in ("original", cell.condition):
        parts.append(f"trained on {cell.train_condition}")
    elif cell.train_condition != "original":
        parts.append("retrained")
    text = ", ".join(parts)
    if len({other.model for other in cells} - {FLOOR}) > 1:
        return f"{cell.model}, {text}"
    return text[0].upper() + text[1:]
