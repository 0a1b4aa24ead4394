"""The research datasets, in the files that their authors distribute."""
