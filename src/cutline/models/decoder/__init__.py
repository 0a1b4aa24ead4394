"""The decoder of every model in the paper, and its parts."""
