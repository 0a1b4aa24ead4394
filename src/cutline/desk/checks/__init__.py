"""The checker, and its rules: one module a kind of problem."""
