"""What must not go out with a photo: its photographer's notes, and names that were taken out."""

import re
import unicodedata
from collections.abc import Iterable

_SPACED = r"[A-Za-z\u00c0-\u052f]"  # with Greek and Cyrillic: scripts that put spaces around a name
_ONLY_NAMES = re.compile(r"A photo of (.+)\.")
DISTINCTIVE_CHARACTERS = 30
"""Shorter notes, such as a name or a place, stand in other fields in their own right."""


def stands(name: str, text: str) -> bool:
    return bool(re.search(rf"(?<!{_SPACED})(?<!-){re.escape(name)}(?!{_SPACED}|-)", text))


def taken_out(name: str, caption: str) -> list[str]:
    """The words of a name that the caption lacks. A particle such as "van" names nobody."""
    return [word for word in name.split() if not word.islower() and not stands(word, caption)]


def shows_removed_name(alt_text: str, caption: str, people: Iterable[str]) -> bool:
    """A drafted alt text that only lists names tells who they were, even if `people` does not."""
    listed = _ONLY_NAMES.fullmatch(alt_text)
    drafted = re.split(",? and |, ", listed[1]) if listed else []
    is_list = all(one[:1].isupper() and one.split()[-1][0].isupper() for one in drafted)
    names = [*people, *(drafted if is_list else ())]
    return any(stands(word, alt_text) for name in names for word in taken_out(name, caption))


def is_in_title(name: str, caption: str, title: str) -> bool:
    """Whether it gives away what the caption no longer says. Slugs are in capitals."""
    return any(stands(w, title) or stands(w.upper(), title) for w in taken_out(name, caption))


def is_in_keyword(name: str, caption: str, keyword: str) -> bool:
    """For Ana Reyes: "People|Reyes, Ana" and "reyes", but not "Point Reyes"."""
    whole, gone = _words(name), _words(" ".join(taken_out(name, caption)))
    parts = map(_words, re.split(r"[|/;]", keyword))
    return any(part & gone and (part <= whole or part >= whole) for part in parts)


def _words(text: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", unicodedata.normalize("NFC", text).casefold()))


def is_held(notes: str, content: bytes, *, but: str) -> bool:
    """A last look at a file's bytes, for copies in fields that we do not know. `but` is public."""
    parts = map(str.strip, re.split("[\r\n&<>\"']", notes))  # which XMP would escape
    telling = [part for part in parts if len(part) >= DISTINCTIVE_CHARACTERS and part not in but]
    return bool(telling) and any(
        all(part.encode(codec, "replace") in content for part in telling)
        for codec in ("utf-8", "cp1252", "utf-16-le", "utf-16-be")
    )
