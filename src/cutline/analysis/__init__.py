"""The run folder, and from its files and the corpus to one result. It needs no torch."""
