"""A caption, anybody's, read against its story and its photo's facts."""

from collections.abc import Iterable
from typing import Any

from cutline.corpus.sample import Sample
from cutline.editorial.flags import unsupported
from cutline.editorial.problems import Problem


def problems_in(caption: str, sample: Sample, style: Any = None) -> tuple[Problem, ...]:
    """Errors first."""
    facts = (getattr(sample, name, None) or "" for name in ("notes", "people", "place"))
    sources = "\n".join((sample.headline, *sample.paragraphs, *facts))
    return tuple(Problem("unsupported_name", "note", one) for one in unsupported(caption, sources))


def flags_of(problems: Iterable[Problem]) -> tuple[str, ...]:
    """The names and numbers that the sources do not bear out."""
    return tuple(dict.fromkeys(one.text for one in problems))
