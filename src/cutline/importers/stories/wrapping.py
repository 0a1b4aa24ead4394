"""Telling the line breaks that end a paragraph from those that only keep lines short."""

import re
from itertools import groupby, pairwise
from statistics import median_high

WIDTHS = range(25, 161)  # shorter lines are verse or a list, and longer ones paragraphs
_UNSPACED = "\u3000-\u30ff\u3400-\u9fff\uff00-\uffef"
_FINISHED = re.compile(r"""[.!?:…。！？।؟۔][ "'”’“»«)\]」』]{0,3}$""")
_DANGLING = re.compile(r"(?i)(?:\b(?:an?|the|of|to|in|on|at|by|for|from|with|and|that)|\w-)$")
_ITEM = re.compile(r"\s*(?:[-*•]|\d{1,2}[.)]) ")
_WORD = re.compile(rf"[{_UNSPACED}]|\S+")
_NEEDS_NO_SPACE = re.compile(
    rf"(?<=[{_UNSPACED}])\n(?=[{_UNSPACED}])|(?<=\w-)\n(?!(?:and|or|to|und|oder)\b)"
)


def paragraphs(text: str) -> list[str]:
    lines = [line.rstrip() for line in text.splitlines()]
    blocks = _blocks(lines)
    if len(blocks) > 2 and all(len(block) == 1 for block in blocks):
        if not _width([line for (line,) in blocks]):
            return [line.strip() for (line,) in blocks]
        blocks = _blocks("\n".join(lines).replace("\n\n", "\n").split("\n"))  # double-spaced
    # Blank lines divide the paragraphs, unless they only set a headline or a sign-off apart.
    prose = [block for block in blocks if len(block) > 3 or any(map(_is_finished, block))]
    body = blocks[0] if len(blocks) == 1 else None
    if len(prose) == 1 and len(prose[0]) > 2:
        body = prose[0]
    return [
        _NEEDS_NO_SPACE.sub("", "\n".join(map(str.strip, paragraph))).replace("\n", " ")
        for block in blocks
        for paragraph in _divided(block, block is body)
    ]


def _blocks(lines: list[str]) -> list[list[str]]:
    return [list(block) for is_text, block in groupby(lines, bool) if is_text]


def _divided(lines: list[str], is_body: bool) -> list[list[str]]:
    if not (width := _width(lines)):
        return [[line] for line in lines] if is_body else [lines]
    margin = min(map(_indent, lines[1:]))
    has_indents = any(_is_finished(a) and _indent(b) > margin for a, b in pairwise(lines))
    if not is_body and not has_indents:
        return [lines]
    found = [lines[:1]]
    for number, (line, following) in enumerate(pairwise(lines)):
        is_open = not _is_finished(line)
        # A headline or a paragraph's last line may come near the margin by chance.
        is_full = _is_full(line, following, width, is_roughly=is_open and number > 0)
        if _ITEM.match(following) and not (is_open and is_full):
            runs_on = False
        elif _runs_on(line, following) and (is_open or _is_full(line, following, width)):
            runs_on = True
        else:
            runs_on = is_full and _indent(following) <= margin
        if not runs_on:
            found.append([])
        found[-1].append(following)
    return found


def _width(lines: list[str]) -> int:
    """The column that the lines were wrapped at, or 0 if they were not."""
    cut = [(line, following) for line, following in pairwise(lines) if not _is_finished(line)]
    if not cut:
        return 0
    usual = median_high(len(line) for line, _ in cut)
    width = max(len(line) for line in lines if len(line) <= 1.3 * usual)  # a link may overhang
    full = [pair for pair in cut if _is_full(*pair, width)]
    is_regular = 2 * len(full) >= len(cut) and 4 * len(full) >= len(lines)
    # Verse and lists of headlines are regular too, but start each line with a capital.
    is_caseless = len(full) > 2 and all(line == line.upper() for line, _ in full[:3])
    runs_on = is_caseless or 5 * sum(_runs_on(*pair) for pair in full) >= len(full)
    overhanging = sum(len(line) > width and _is_finished(line) for line in lines)
    is_regular = is_regular and 10 * overhanging < len(lines)
    has_sentences = any(map(_is_finished, lines)) or len(full) == len(cut)
    return width if width in WIDTHS and is_regular and runs_on and has_sentences else 0


def _is_full(line: str, following: str, width: int, is_roughly: bool = True) -> bool:
    """Whether the next word had no room. People and proportional type wrap only roughly."""
    word = _WORD.search(following)
    return len(line) + 1 + len(word[0] if word else "") > width * (0.8 if is_roughly else 1)


def _runs_on(line: str, following: str) -> bool:
    return following.lstrip()[0].islower() or bool(_DANGLING.search(line[-6:]))


def _is_finished(line: str) -> bool:
    return bool(_FINISHED.search(line[-4:]))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
