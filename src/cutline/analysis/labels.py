"""What to call a cell."""

from collections.abc import Collection

from cutline.analysis.roles import encoder, usual_training
from cutline.analysis.wording import capitalised
from cutline.conditions.registry import CONDITIONS
from cutline.runs.cells import FLOOR, REPEAT, Cell


def model_label(cell: Cell, oracles: Collection[str]) -> str:
    is_unmarked = cell.model in oracles and "oracle" not in cell.model.lower()
    return cell.model + " (oracle)" * is_unmarked


def cell_label(cell: Cell, cells: Collection[Cell]) -> str:
    """Tells `cell` from its model's others, giving the encoder only if it varies among `cells`."""
    if cell.model == FLOOR:
        return "Copied sentence"
    if cell.condition == REPEAT:
        return "Repeat"
    condition = CONDITIONS[cell.condition].label
    parts = [] if cell.condition == "original" else [condition]
    if cell.vision == "none":
        parts.append("no photo")
    else:
        if not CONDITIONS[cell.condition].needs_vision:
            parts.append("photo" if parts else condition)
        if len({encoder(other) for other in cells} - {"none"}) > 1:
            parts.append(encoder(cell))
    is_alone = all(other.train_condition == "original" for other in cells)
    if cell.train_condition != usual_training(cell.condition) and not is_alone:
        parts.append(f"trained on {cell.train_condition}")
    return capitalised(", ".join(parts))
