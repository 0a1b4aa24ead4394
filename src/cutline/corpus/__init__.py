"""Samples, the stored corpus, its importers and the generated newsroom."""
