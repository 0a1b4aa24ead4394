"""Presets, the grid and its shards, and carrying a study or a probe out."""
