"""Unfinished cells as earlier releases saved them."""

import json
from pathlib import Path

from cutline.models.journal import Journal, Reply


def draft_to_journal(journal: Path) -> None:
    """The first release kept a cell's captions so far in a draft, where its journal now is."""
    if (draft := journal.with_suffix(".v1.draft")).is_file():
        Journal(journal).add({id: Reply(ours) for id, *_, ours in json.loads(draft.read_bytes())})
        draft.unlink()
