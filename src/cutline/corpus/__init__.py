"""Samples, the stored corpus and the generated newsroom."""
