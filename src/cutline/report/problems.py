"""A check of captions, for the terminal."""

import textwrap
from collections.abc import Iterator

from cutline.editorial.checked import CheckedCaption, CheckResult
from cutline.support.printable import one_line

WIDTH = 100
_INDENT = " " * 9


def render_problems(result: CheckResult, *, has_notes: bool = True) -> str:
    """Photos with errors come first, and those with nothing to say are only counted."""
    photos = sorted(result.photos, key=lambda photo: not photo.has_error)
    shown = [one for one in photos if one.has_error or (has_notes and one.problems)]
    return "\n\n".join([*("\n".join(_lines(one, has_notes)) for one in shown), result.summary])


def _lines(photo: CheckedCaption, has_notes: bool) -> Iterator[str]:
    yield one_line(photo.id)
    if photo.caption:
        yield _wrapped(photo.caption, "  ", "  ")
    for problem in photo.problems:
        if has_notes or problem.severity == "error":
            yield _wrapped(str(problem), f"  {problem.severity:<7}", _INDENT)
            if problem.evidence:
                yield _wrapped(problem.evidence, f"{_INDENT}| ", f"{_INDENT}| ")


def _wrapped(text: str, first: str, rest: str) -> str:
    return textwrap.fill(one_line(text), WIDTH, initial_indent=first, subsequent_indent=rest)
