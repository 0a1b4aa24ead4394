"""What a reader makes of one story."""

from dataclasses import dataclass

from cutline.importers.archives.layout import Document


@dataclass(frozen=True)
class Reading(Document):
    left_out: tuple[str, ...] = ()
    """A remark for each piece of the file's text that is not in the paragraphs."""
