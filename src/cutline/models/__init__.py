"""The captioners."""
