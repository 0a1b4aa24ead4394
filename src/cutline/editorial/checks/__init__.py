"""The rules of the checker, one module a kind of problem."""
