"""Keeping users' text as text in a spreadsheet."""

FORMULA_STARTS = ("=", "+", "-", "@")


def inert(value: object) -> object:
    """An apostrophe stops a spreadsheet from running text as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS)
    return f"'{value}" if is_formula else value
