"""The forms that a story comes in. `archives.documents` chooses among those of one story."""
