"""One training loop, over a list of fits."""
