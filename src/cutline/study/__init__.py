"""Presets, the grid of cells, the analyses and the findings."""
