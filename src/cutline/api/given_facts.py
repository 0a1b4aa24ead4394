"""Notes and a house style, as a caller gives them."""

from os import PathLike, fspath

from cutline.api.inputs import AnyPath, wrong_type
from cutline.corpus.sample import Sample
from cutline.editorial.style import Style, style_named
from cutline.importers import values
from cutline.support.errors import InputError

AnyStyle = AnyPath
LONGEST_FACT = 4000
"""In characters: twice what IPTC allows a caption."""


def read_style(style: AnyStyle | None) -> Style | None:
    if style is not None and not isinstance(style, str | PathLike):
        raise wrong_type("style", style, "ap, plain, or the path of a style's file")
    return None if style is None else style_named(fspath(style))


def read_notes(notes: str | None) -> str | None:
    if notes is not None and not isinstance(notes, str):
        raise wrong_type("notes", notes, "a string")
    try:
        return _short("--notes", values.fact(notes))
    except ValueError as error:
        raise InputError(f"--notes: {error}") from None


def require_short(sample: Sample) -> Sample:
    for name in ("notes", "people", "place", "credit"):
        _short(f"{sample.image_name or sample.id or 'The photo'}: `{name}`", getattr(sample, name))
    return sample


def _short(what: str, text: str | None) -> str | None:
    if text and len(text) > LONGEST_FACT:
        raise InputError(f"{what} is over {LONGEST_FACT:,} characters. Shorten it.")
    return text
