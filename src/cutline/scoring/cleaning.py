"""What is done to a caption before it is scored."""

import re
import unicodedata

_BREAK = re.compile(r"[\t\n\v\f\r\x1c-\x1f\x85\u2028\u2029]\s*")
_PUNCTUATION = re.compile(r"[^\w\s]+")


def normalise(text: str) -> str:
    """Undo accidents of storage: decomposed accents, outer whitespace, line breaks and tabs.

    Other spacing stays, because the published ROUGE-L counts the gap between two spaces.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if text.isprintable():
        return text
    return " ".join(line.rstrip() for line in _BREAK.split(text))


def clean(text: str) -> str:
    """Delete punctuation as Tell does: nothing is inserted, and case and accents stay."""
    return _PUNCTUATION.sub("", normalise(text))
