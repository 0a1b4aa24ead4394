"""Caption checks, one module a kind of problem. To add one, see `checker.py`."""
