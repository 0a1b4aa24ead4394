"""Presets, the grid and plans; `study`, `probe`, `analyse` and `doctor`."""
