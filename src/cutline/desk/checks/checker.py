"""A caption, anybody's, read against its story and its photo's facts."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace

from cutline.desk.checks.dates import dated_spans, misdatings
from cutline.desk.checks.names import misspellings, unsupported_names
from cutline.desk.checks.numbers import figures
from cutline.desk.checks.people import misdescriptions, misidentifications
from cutline.desk.checks.problems import Finding, Problem, placed_readings, placeholders
from cutline.desk.checks.sources import Sources, sources_of
from cutline.desk.style import Style, day_of
from cutline.desk.text.names import Reading, keys_of
from cutline.formats import credits
from cutline.formats.records import Sample

_NAMES_AND_NUMBERS = {"misspelt_name", "people", "unsupported_name", "title"}
_NAMES_AND_NUMBERS |= {"age", "number", "unsupported_number"}


def problems_in(caption: str, sample: Sample, style: Style | None = None) -> tuple[Problem, ...]:
    """Errors first, then in the caption's order. The house style is checked only if it is given."""
    if not caption.strip():
        return (Problem("no_caption", "note", ""),)
    text, offsets = _composed(caption)
    body, credit = _without_credit(text, sample.credit)
    found: list[Finding] = []
    for finding in sorted(_findings(text, body, sample), key=lambda one: one.severity):
        if not any(map(finding.overlaps, found)):
            found.append(finding)
    found = sorted(_each_stranger_once(found, text), key=lambda one: one.severity)
    placed = [replace(one, start=offsets[one.start], end=offsets[one.end]) for one in found]
    problems = [_problem(one, placed, caption) for one in placed]
    if not (credit or sample.credit):
        problems.append(Problem("no_credit", "note", ""))
    if style:
        errors = [one for one in placed if one.severity == "error"]
        for words, suggestion, rule in style.breaches(caption, sample):
            start = caption.find(words)
            breach = Finding("style", "note", start, start + len(words))
            # Its suggestion would mend the error unasked, or keep it. Length is another matter.
            if suggestion is None or not any(map(breach.overlaps, errors)):
                problems.append(Problem("style", "note", words, suggestion, rule))
    return tuple(dict.fromkeys(problems))


def flags_of(problems: Iterable[Problem]) -> tuple[str, ...]:
    """The names and numbers that the sources do not bear out."""
    return tuple(dict.fromkeys(one.text for one in problems if one.kind in _NAMES_AND_NUMBERS))


def _findings(whole: str, body: str, sample: Sample) -> Iterator[Finding]:
    """Where two overlap and are as grave, the earlier is the one to report."""
    for placeholder in placeholders(whole):
        yield placeholder
        body = _blanked(body, placeholder.start, placeholder.end)
    facts = tuple(filter(None, (sample.notes, sample.people, sample.place)))
    sources = sources_of((*sample.paragraphs, sample.headline), facts)
    independent = sources.without_copies_of(body)
    if sample.notes not in independent.facts:
        sample = replace(sample, notes=None)
    is_scene = True
    for start, reading in placed_readings(body):
        found = _in_sentence(reading, sample, sources, independent, is_scene)
        yield from (one.moved(start) for one in found)
        is_scene &= len(reading.text.split()) < 3  # a kicker, such as "All smiles!", comes first


def _in_sentence(
    reading: Reading, sample: Sample, sources: Sources, independent: Sources, is_scene: bool
) -> Iterator[Finding]:
    yield from misspellings(reading, independent)
    if is_scene and sample.people:
        yield from misidentifications(reading, sample.people, sources)
    yield from misdescriptions(reading, independent)
    yield from misdatings(reading.text, sample, independent, is_scene=is_scene)
    dated = dated_spans(reading.text, day_of(sample))
    for finding in figures(reading, sources, is_scene=is_scene):
        if not any(start <= finding.start < end for start, end in dated):
            yield finding
    if independent.facts:  # the photographer spells it one way, and the story another
        for finding in misspellings(reading, sources_of(independent.story, ())):
            yield replace(finding, severity="note")
    yield from unsupported_names(reading, sources)


def _each_stranger_once(found: list[Finding], text: str) -> Iterator[Finding]:
    """After "Jane Reid", whom no source names, "Reid" is neither news nor a slip for Reed."""
    unknown: set[str] = set()
    for one in sorted(found, key=lambda one: one.start):
        words = set(keys_of(text[one.start : one.end]))
        if not (one.kind in ("unsupported_name", "misspelt_name") and words <= unknown):
            yield one
        if one.kind == "unsupported_name":
            unknown |= words


def _composed(caption: str) -> tuple[str, list[int]]:
    """With whole accented letters and plain spaces, and where each character came from."""
    text, offsets = "", []
    for letter in re.finditer(r"\s+|.[\u0300-\u036f]*", caption):
        plain = " " if letter[0].isspace() else unicodedata.normalize("NFC", letter[0])
        text += plain
        offsets += [letter.start()] * len(plain)
    return text, [*offsets, len(caption)]


def _without_credit(text: str, known: str | None) -> tuple[str, str]:
    """With spaces for the credit and a wire's slugs, so that the rest keeps its place."""
    body, credit = credits.part(text.replace("Image source,", "Image credit:"))
    if body and (start := text.find(body)) >= 0:
        text = " " * start + body
    for name in filter(None, (credit, known)):
        # A photographer may be pictured too, so only a closing credit is taken out.
        closing = re.search(rf"(?<=[.!?)”\"]) \W*(?:\w+:? ){{0,3}}{re.escape(name)}\W*$", text)
        text = text[: closing.start()] if closing else text
    return text, credit


def _blanked(text: str, start: int, end: int) -> str:
    return text[:start] + "…" * len(text[start:end]) + text[end:]


def _problem(finding: Finding, found: list[Finding], caption: str) -> Problem:
    """With as many words around it as make plain which "4" is meant, for a replacement."""
    start, end = finding.start, finding.end
    alike = {one.start for one in found if one.suggestion == finding.suggestion}

    def is_ambiguous() -> bool:
        places = re.finditer(re.escape(caption[start:end]), caption)
        return any(place.start() + finding.start - start not in alike for place in places)

    while finding.suggestion is not None and is_ambiguous() and (start or end < len(caption)):
        if start and (end == len(caption) or caption[start - 2 : start] != ". "):
            start = caption.rfind(" ", 0, start - 1) + 1
        else:
            end = (caption + " ").find(" ", end + 1)
    suggestion = finding.suggestion
    if suggestion is not None:
        suggestion = caption[start : finding.start] + suggestion + caption[finding.end : end]
    return Problem(finding.kind, finding.severity, caption[start:end], suggestion, finding.evidence)
