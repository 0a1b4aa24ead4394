"""Parting a caption from the credit that is written at its end."""

import re

from cutline.importers import values

LONGEST_CREDIT = 160
_PICTURE = r"(?:file )?(?:photo(?:graph)?s?|foto|pictures?|images?|illustration)"
_LABEL = rf"(?:(?:{_PICTURE} )?(?:credits?|source) ?:|{_PICTURE}(?: ?:| by\b| courtesy(?: of)?\b))"
_MARK = r"(?:©|courtesy(?: of\b| ?:))"
_AFTER_SENTENCE = r"(?:^|(?<=[.!?])|(?<=[.!?][\"'”’)]))\s*"
_NAME = r"[^\W\d_a-z][\w.'’&-]*(?: [^\W\d_a-z][\w.'’&-]*){0,4}"
_CREDITS = [
    re.compile(pattern)
    for pattern in (
        rf"(?i)[(\[]((?:{_LABEL}|{_MARK})[^()\[\]]+)[)\]]\.?$",  # (Photo by Ana Reyes)
        rf"{_AFTER_SENTENCE}\(([^\W\d_a-z][^()/]*/ ?[^\W\d][^()]*)\)$",  # (Ana Reyes/Wire)
        rf"(?i)(?:{_AFTER_SENTENCE}| [|/–—-] )({_LABEL}.+|{_MARK}.+)$",  # Photo: Ana Reyes
        r"(?<!The) ((?:Photo(?:graph)?(?: [Cc]redit)?:|Credit:|©).+)$",  # with no full stop
        rf"(?<=[.!?]) ([A-Z]{{2,}}(?: [A-Z]{{2,}})*/{_NAME}(?:/{_NAME})*)$",  # WIRE/Ana Reyes
    )
]
_SENTENCE = re.compile(
    r"[^:]*\bby (?!the )[^:]* [a-z]+ [a-z]+\.$"
)  # Images by Monet hang behind them.
_LEADING_LABEL = re.compile(
    rf"^(?:{_LABEL}|credit(?-i:(?![a-z]))\.*|image (?:copyright|source),?|\s)+", re.I
)


def part(written: str) -> tuple[str, str]:
    """The caption and the credit. Either may be empty."""
    written = tidy(written)
    start = max(0, len(written) - LONGEST_CREDIT)
    found = [match for pattern in _CREDITS if (match := pattern.search(written, start))]
    found = [match for match in found if not _SENTENCE.match(match[1])]
    if not found:
        return written, ""
    first = min(found, key=lambda match: match.start())
    return written[: first.start()].strip(), without_label(first[1])


def without_label(credit: str) -> str:
    credit = tidy(credit)
    if bracketed := re.fullmatch(r"\(([^()]*)\)", credit):
        credit = bracketed[1]
    return _LEADING_LABEL.sub("", credit)


def tidy(text: str) -> str:
    """With single spaces, and without the invisible characters that only steer line breaks."""
    return values.prose(" ".join(re.sub("[\0\xad\u200b\u2060\ufeff]", "", text).split()))
