"""Where in a caption the last tokens of a prompt lie, given only each token's own text.

A token may hold part of a character. vLLM shows that part as U+FFFD or, in later versions, shows
such a token as empty and gives its text to the one that completes it. It may also drop a token's
leading space. So tokens are fitted to the caption's bytes, from its end. Where several
split characters adjoin, a token may get its neighbour in the same word.
"""

from collections.abc import Sequence

BROKEN, LOST = "\ufffd", "\0"
MOST_HIDDEN_BYTES = 32

Span = tuple[int, int]


def spans_from_end(caption: str, last_first: Sequence[str]) -> list[Span] | None:
    """Character spans, last first. None if the tokens do not spell the caption."""
    # Some versions leave even the completing token empty, and that fits more ways, so comes second.
    return _fit(caption, last_first) or _fit(caption, [t or LOST for t in last_first])


def _fit(caption: str, last_first: Sequence[str]) -> list[Span] | None:
    data = caption.encode()
    character = [index for index, letter in enumerate(caption) for _ in letter.encode()]
    found = None
    paths: dict[int, list[Span]] = {len(data): []}  # by how many bytes are left
    for text in last_first:
        longest = len(text.encode(errors="replace")) + MOST_HIDDEN_BYTES
        paths = {
            start: [*spans, (character[start], character[end - 1] + 1)]
            for end, spans in sorted(paths.items(), reverse=True)  # in doubt, the shorter token
            for start in range(max(end - longest, 0), end)
            if _may_show_as(text, data[:end], start)
        }
        found = paths.pop(0, found)  # a longer fit has the rest of a split first character
        if not paths:
            break
    return found


def _may_show_as(text: str, data: bytes, start: int) -> bool:
    own = data[start:].decode(errors="replace")
    if own in (text, f" {text}") or (start == 0 and own == text.lstrip()):
        return True
    so_far = data.decode(errors="replace")
    if text in ("", LOST):
        return (own if text else so_far).endswith(BROKEN) and " " not in own.lstrip()
    whole, rest = text.lstrip(BROKEN + " "), own.lstrip(BROKEN)
    completes = own.startswith(BROKEN) and len(whole) > len(rest)
    return completes and so_far.endswith(whole)
