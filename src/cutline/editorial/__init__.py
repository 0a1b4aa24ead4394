"""A caption as an editor gets it, checked against its sources."""
