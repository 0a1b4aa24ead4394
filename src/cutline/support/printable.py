"""Other people's text, made unable to steer a terminal."""

import re

_SEQUENCE = re.compile(
    r"(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]"  # colours and cursor moves
    r"|(?:\x1b[]PX^_]|[\x90\x98\x9d-\x9f])[^\x07\x1b\x90-\x9f]*(?:\x07|\x1b\\|\x9c)"  # titles
)
# Joiners, soft hyphens and direction marks are spelling, and stay. Direction overrides are not.
_CONTROL = re.compile(r"[\0-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\ud800-\udfff]")


def printable(text: str) -> str:
    """Line breaks stay."""
    return _CONTROL.sub(" ", _SEQUENCE.sub("", text))


def one_line(text: str) -> str:
    return printable(text).replace("\n", " ")
