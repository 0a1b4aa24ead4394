"""What is done to a caption before it is scored."""

import re
import unicodedata

_ODD_SPACE = re.compile(r"[^\S ]\s*")
_PUNCTUATION = re.compile(r"[^\w\s]+")


def normalise(text: str) -> str:
    """Undo accidents of storage: decomposed accents, outer whitespace, and odd inner whitespace.

    A line break, tab or no-break space becomes one plain space. Runs of plain spaces stay,
    because the published ROUGE-L counts the gap between two.
    """
    text = unicodedata.normalize("NFC", text).strip()
    if text.isprintable():
        return text
    return " ".join(line.rstrip() for line in _ODD_SPACE.split(text))


def clean(text: str) -> str:
    """Delete punctuation as Tell does: nothing is inserted, and case and accents stay."""
    return _PUNCTUATION.sub("", normalise(text))
