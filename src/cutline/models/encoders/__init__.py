"""Frozen text and image encoders, their preprocessing, and a bounded feature cache."""
