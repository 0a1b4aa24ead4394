"""The tables, figures, methods and references of a run, ready for a two-column paper."""
