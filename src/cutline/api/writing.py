"""Writing back one photo, for `apply` and the desk's page alike."""

from cutline.editorial.writing.changes import Approved, Change, Edit, NotWritten, PhotoChanged
from cutline.editorial.writing.places import state_of
from cutline.editorial.writing.replacing import undo, write_back

__all__ = [
    "Approved",
    "Change",
    "Edit",
    "NotWritten",
    "PhotoChanged",
    "state_of",
    "undo",
    "write_back",
]
