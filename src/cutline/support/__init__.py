"""Errors, atomic files, progress and model downloads, shared by every other package."""
