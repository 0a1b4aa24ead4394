"""Cells, the run folder, keys and provenance: what is written and read back."""
