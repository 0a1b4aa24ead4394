"""The text of IPTC and EXIF, which seldom name their character set.

General detectors need more than a caption to tell Windows-1252 from MacRoman, so each reading is
judged by its spelling.
"""

import re
from contextlib import suppress

# The last letter of ISO 2022's escape sequence for each part of ISO 8859.
DECLARED = {"A": "cp1252", "B": "iso8859-2", "C": "iso8859-3", "D": "iso8859-4", "L": "iso8859-5"}
DECLARED |= {"G": "iso8859-6", "F": "iso8859-7", "H": "iso8859-8", "M": "iso8859-9"}
DECLARED |= {"b": "iso8859-15"}
GUESSES = {"cp1252": "Windows-1252", "mac_roman": "MacRoman"}
GUESSED = "IPTC or EXIF that names no character set and is not UTF-8, read as {}"
_SMALL, _CAPITAL = "ß-öø-ÿœšž", "À-ÖØ-ÞŒŠŽŸ"
_LETTER = f"[A-Za-z{_SMALL}{_CAPITAL}]"
_GARBLED = re.compile(
    rf"[\ufffdƒˆ˜ˇ˘˙˚˝˛¸¤¦¨¬¯∂∏∑∫√≈∆◊ﬁﬂı\uf8ff]|[{_SMALL}{_CAPITAL}]{{4}}"
    rf"|[a-z][{_CAPITAL}]|[{_SMALL}][A-Z{_CAPITAL}][a-z]|[{_CAPITAL}][A-Z][a-z]"
    rf"|[A-Z][{_CAPITAL}][a-z]{{2}}|[‡‰£¥§¶±÷¹³¼½¾][{_SMALL}{_CAPITAL}]|[a-z][‡‰¿¡¥§¶]"
    rf"|{_LETTER}[^\0-\x7f{_SMALL}{_CAPITAL}’‘´–—…·•×°®™\xa0\xad][a-z{_SMALL}]"
)
# Mostly MacRoman's ë, í, ì, î, ï, ñ, ó, ö and ú, which are punctuation or rare letters in Windows.
_UNLIKELY = re.compile(
    r"[a-hj-z]‘|[a-z][“•™]\w|[a-z][^\Waeiou]’(?!(?:s|t|d|m|ll|re|ve)\b)(?<!qu’)(?<!ll’)[a-z]"
    r"|\b[B-CF-HR]’[a-z]|[aeiou]–[aeiou]|\b[A-Z]—[a-z]|[a-z]—[ns]\b|(?<![aeiou])š(?![aeiou])(?<=\w\w)"
    r"|œ(?![ui])|[ÐÑÒÓÕ](?!\w)(?<![A-Z].)|\b[ÒÔÕÐÑ][a-z]|[‚„‹›†]|\b[ìîñë]|[óñ]\b(?<!\w.)"
    r"|\d[¡ÐÑñó]|Õs\b"
)


def choose(text: bytes, declared: str = "") -> tuple[str, tuple[str, ...]]:
    """The codec, and a remark if it is a guess. ValueError if none fits."""
    if b"\x1b" in text:
        raise ValueError("it switches character sets within a field")
    if (part := re.search("\x1b[-./](.)", declared)) and part[1] in DECLARED:
        return DECLARED[part[1]], ()
    with suppress(UnicodeError):
        text.decode()
        return "utf-8", ()
    readings = {codec: text.decode(codec, "replace") for codec in GUESSES}
    fitting = [codec for codec in GUESSES if not _GARBLED.search(readings[codec])]
    if part or not fitting:
        raise ValueError(
            "its character set is not UTF-8, Windows-1252 or MacRoman, but an unnamed one such as "
            "Windows-1250, Windows-1251 (Cyrillic) or Shift-JIS"
        )
    codec = min(fitting, key=lambda codec: len(_UNLIKELY.findall(readings[codec])))
    return codec, (GUESSED.format(GUESSES[codec]),)
