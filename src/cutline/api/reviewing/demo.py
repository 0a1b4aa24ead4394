"""A desk of generated photos, which needs no model: their descriptions and boxes are known."""

from pathlib import Path

from cutline.api.reviewing.board import Board, Drafting
from cutline.api.reviewing.folder import DeskFolder
from cutline.corpus.newsroom.assignments import write_assignments
from cutline.editorial.review_store import ReviewStore
from cutline.editorial.reviews import Crowd, Sight
from cutline.editorial.scene import scene_in

BANNER = (
    "Demo: these pictures, people and stories are generated. This copy is deleted when the desk "
    "closes."
)
DESCRIBER = "the demo's script"


def laid_out(scratch: Path, drafting: Drafting) -> Board:
    """A model that was asked for by name describes the photos itself."""
    photos, stories = scratch / "Generated photos", scratch / "stories"
    drawn = write_assignments(photos, stories)
    board = Board(DeskFolder(photos, stories), ReviewStore(photos), drafting)
    for id, (description, boxes) in drawn.items():
        board.store.keep(id, Crowd(key=board.key(id, Crowd), boxes=boxes))
        if drafting.model is None:
            scene = scene_in(description)
            board.store.keep(id, Sight(key=board.key(id, Sight), model=DESCRIBER, scene=scene))
    return board
