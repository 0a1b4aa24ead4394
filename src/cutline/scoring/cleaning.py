"""What is done to a caption before it is scored."""

import re
import unicodedata
from collections.abc import Callable, Iterable

_ODD_SPACE = re.compile(r"[^\S ]\s*")
_PUNCTUATION = re.compile(r"[^\w\s]+")
# Latin letters and common signs are all outside this, so English never loads the other scripts.
beyond_latin = re.compile(r"[^\0-\u02ff\u2000-\u20cf]").search

SPECIAL_TOKEN = re.compile(
    r"(?i:</?(?:s|[bes]o[cs]|pad|null|cls|sep|start|end|stop|image|extra_id_\d+"
    r"|(?:start|end)_of_[a-z]{1,12})>)"
    r"|<[|｜](?!unk)[\w▁]{1,40}[|｜]>"
    r"|\[(?:CLS|SEP|PAD|[BES]OS|DEC|START|END|/?INST)\]"
    r"|\b(?:start|end)seq\b"
    r"|\x1b\[[\d;]{0,40}m"  # a terminal's colours, in output that was piped to a file
)
"""Those that stand for no word. `<unk>` does, and deleting it would flatter a model."""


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


def _keeping_marks(text: str) -> str:
    from cutline.scoring import scripts

    return scripts.without_punctuation(normalise(text))


def _by_character(text: str) -> str:
    from cutline.scoring import scripts

    return scripts.spaced(_keeping_marks(text))


CLEANINGS: dict[str, Callable[[str], str]] = {
    "tell": clean,
    "marks": _keeping_marks,
    "characters": _by_character,
}


def cleaning_for(references: Iterable[str]) -> str:
    """Chosen by the references alone, so that all systems on one test set are treated alike."""
    if not (others := [normalise(text) for text in references if beyond_latin(text)]):
        return "tell"
    from cutline.scoring import scripts

    if scripts.are_unspaced(others):
        return "characters"
    return "marks" if any(map(scripts.is_spelt_with_marks, others)) else "tell"


def without_special_tokens(text: str) -> str:
    if not ("<" in text or "[" in text or "seq" in text):  # far faster than the pattern
        return text
    return " ".join(filter(None, map(str.strip, SPECIAL_TOKEN.split(text))))
