"""Notes and a house style, as a caller gives them."""

import re
from dataclasses import replace
from itertools import pairwise
from os import PathLike, fspath

from cutline.api.inputs import AnyPath, wrong_type
from cutline.corpus.sample import Sample
from cutline.editorial.lexicon import FUNCTION_WORDS
from cutline.editorial.naming import read
from cutline.editorial.notes import is_finished
from cutline.editorial.style import Style, style_named
from cutline.editorial.usage import usage_of
from cutline.importers import values
from cutline.importers.archives import credits
from cutline.importers.archives.fields import Fields
from cutline.support.errors import InputError

AnyStyle = AnyPath
LONGEST_FACT = 4000
"""In characters: twice what IPTC allows a caption."""
_LAST_PHRASE = re.compile(r"(.+; |.+ [a-z]+ (?=\())([^;]+)")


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


def description_as_notes(story: Sample, fields: Fields) -> Fields:
    """Each line of terse notes is a phrase, and the story's people are no dateline or credit."""
    if not fields.caption or is_finished(fields.caption) or len(fields.original) > LONGEST_FACT:
        return fields
    notes, credit, whole = fields.caption, fields.credit, credits.tidy(fields.original)
    if _names_its_people(whole.replace(notes, "; "), story):
        notes, credit = whole, "" if credit in whole else credit
    for above, below in pairwise(filter(None, map(credits.tidy, fields.original.splitlines()))):
        if above.rpartition(" ")[2] not in FUNCTION_WORDS:  # else the line was only wrapped
            notes = notes.replace(f"{above} {below[0]}", f"{above.rstrip(',;')}; {below[0]}", 1)
    # The importer looks for most credits only after a full stop, which notes lack.
    if last := _LAST_PHRASE.fullmatch(notes):
        rest, written = credits.part(last[2])
        if written and not rest and not _names_its_people(written, story):
            notes, credit = last[1].rstrip("; "), credit or written
    return replace(fields, caption=notes, credit=credit)


def _names_its_people(text: str, story: Sample) -> bool:
    names = read(text).names
    return bool(names) and all(usage_of(story).people_called(one.text) for one in names)


def require_short(sample: Sample) -> Sample:
    for name in ("notes", "people", "place", "credit"):
        _short(f"{sample.image_name or sample.id or 'The photo'}: `{name}`", getattr(sample, name))
    return sample


def _short(what: str, text: str | None) -> str | None:
    if text and len(text) > LONGEST_FACT:
        raise InputError(f"{what} is over {LONGEST_FACT:,} characters. Shorten it.")
    return text
