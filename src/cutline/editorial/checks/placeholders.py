"""What was typed to hold a place, and never replaced."""

import re
from collections.abc import Iterator

from cutline.editorial.checks.findings import Finding

_SLOT = (
    r"(?:(?:full|first|last|photo) )?(?:(?:sur)?names?|captions?|cutline|date|day|place|location"
    r"|city|title|age|credit|photographer|person|description|headline|number|id|who|where|when|text)"
)
_ASKED = r"(?:insert|add|enter|write|type|put|check|confirm|verify|needs?|your)"
_IN_ANY_CASE = (
    rf"\[ ?(?:{_SLOT}(?:[ _]{_SLOT})?(?:[ _]?\d| here| needed| tk)?|{_ASKED}\b[^\[\]]{{0,60}}"
    r"|(?:[a-z'’]+ ){1,2}(?-i:name|NAME)|name of [^\[\]]{1,30}"
    r"|[^\[\]]{0,40}\?|tk|tb[acd]|todo|x{2,}|cq|placeholder|unknown|_*) ?\]",
    rf"<{_SLOT}(?:[ _]{_SLOT})?>|<{_ASKED}[ _][^<>]{{1,40}}>",
    rf"\((?:(?:{_SLOT}|sp)\?+|\?\?+|names?|cq|{_ASKED} (?:{_SLOT}|spelling)(?: here)?)\)",
    r"\{\{[^{}]{0,80}\}\}|\{%[^{}]{0,80}%\}|\$?\{[\w.]{1,40}\}|%\(\w+\)s",
    r"\blorem ipsum(?: dolor(?: sit amet)?)?",
    rf"\b(?:{_SLOT} goes? (?:in )?here|{_SLOT} go here|insert {_SLOT}(?: here)?)\b",
    rf"\b{_ASKED} (?:an? |the |your )?(?:caption|cutline|text|name|description) here\b",
    r"\b(?:(?:caption|cutline) (?:here|needed|to come)|(?:name|credit) to come)\b",
    r"\b(?-i:NEEDS? (?:ID|NAME|CAPTION|CREDIT)S?|(?:ID|NAME)S? NEEDED)\b",
    r"\b(?:(?:placeholder|dummy) (?:text|caption|copy)|first_?name last_?name|tk(?:tk)+)\b",
)
_AS_WRITTEN = (
    rf"\b(?:{_SLOT.upper()} (?:HERE|TK)|TK(?! Maxx)|tk|TB[CD]|TODO|FIXME|PLACEHOLDER|NAME)"
    r"\b(?! [A-Z]{2})",
    r"(?<!Bowl )\b(?:X{3,}|x{3,}|Xx{2,})\b(?! Olymp)|(?<=, )(?:XX|xx|00)(?=,)",
    r"%[A-Z_]{3,}%|(?<!\w)\?{2,}|_{3,}",
)
_PLACEHOLDER = re.compile("|".join((*(f"(?i:{one})" for one in _IN_ANY_CASE), *_AS_WRITTEN)))


def placeholders(caption: str) -> Iterator[Finding]:
    for found in _PLACEHOLDER.finditer(caption):
        yield Finding("placeholder", "error", *found.span())
