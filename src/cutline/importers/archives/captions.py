"""The elements that a page marks as captions and credits, and the words that they hold."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from cutline.importers.archives import credits
from cutline.importers.archives.markup import ends_sentence, names, text_blocks, text_of

MOST_CREDIT_PIECES = 8
_CAPTION = re.compile(
    r"(?<!has-)(?<!no-)(?<!with-)caption(?!ed)|cutline|legend[ae]\b|leyenda|didascalia|bijschrift"
    r"|bild(?:unterschrift|text)|pie[_-]?(?:de[_-]?)?foto|(?:photo|image|img|pic)[_-]{0,2}desc",
    re.I,
)
_CREDIT = re.compile(
    r"credit|copyright|photographer|fotograf|attribution|byline|(?<![a-z])(?:source|author)\b", re.I
)
_LABEL = re.compile(r"^(?:(?:main )?image|caption) ?: |^(?:image|media) caption,? ", re.I)
CONTROL = re.compile(
    r"(?:hide|show|toggle) caption|(?:show|read) (?:more|less)|(?:\[\+] |click to )?enlarge"
    r"(?: (?:this )?(?:image|photo))?|buy (?:this )?photo|(?:image |photo )?\d+ ?(?:of|/) ?\d+",
    re.I,
)
_LINKING_WORD = re.compile(r"for|via|and|by|of|the|de[lr]?|da|di|la|van|von|für|pour|dpa|afp|epa")
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{0,2}|Capt|Prof|vs?)\.\Z")
_NEVER_CAPTIONS = frozenset({"html", "body", "main", "article", "figure", "img"})


def marked(element: HtmlElement) -> Iterator[HtmlElement]:
    """The outermost elements below it that are marked as captions."""
    pending = list(reversed(element))
    while pending:
        child = pending.pop()
        if child.tag == "figcaption" or (
            (child.tag == "caption" or _CAPTION.search(names(child)))
            and child.tag not in _NEVER_CAPTIONS
            and not child.xpath(".//img | .//h1 | .//figure | (.//p)[4]")
            and child.text_content().strip()
        ):
            yield child
        else:
            pending.extend(reversed(child))


def marked_credits(element: HtmlElement) -> list[HtmlElement]:
    """The outermost elements below it that are marked as credits, and wrap no caption or photo."""
    parts = {
        part: None
        for part in element.iterdescendants()
        if _is_credit(part) and part.tag not in ("img", "source") and part.find(".//img") is None
        if all(inner.tag == "a" or _is_credit(inner) for inner in marked(part))
    }
    # With no other caption, one that is named as both, or reads as a sentence, is the caption.
    if (own := list(marked(element))) and all(part in parts for part in own):
        for part in own:
            is_named = any(
                _CAPTION.search(n) and not _CREDIT.search(n) for n in names(part).split()
            )
            if is_named or (ends_sentence(text := text_of(part)) and not _is_names(text)):
                del parts[part]
                break
    return [part for part in parts if not any(outer in parts for outer in part.iterancestors())]


def _is_credit(part: HtmlElement) -> bool:
    if part.tag == "cite" and not (part.tail or "").strip():
        sibling = part.getprevious()
        before = part.getparent().text if sibling is None else sibling.tail
        if re.search(r"\b(from|of|in|for|the|and) \Z", (before or "")[-9:]):  # a work's title
            return False
        return not ends_sentence(text := text_of(part)) or _is_names(text)
    return bool(_CREDIT.search(names(part)))


def take_words(captions: list[HtmlElement], stated: list[HtmlElement]) -> tuple[str, str]:
    """The caption and the credit. Those `stated` to be credits leave the tree."""
    found = [credits.without_label(text_of(part)) for part in stated]
    for part in stated:
        part.clear(keep_tail=True)
        part.text = " "
    # A page may add a shortened copy.
    written, apart = max(map(_parted, captions), key=lambda both: len(both[0]), default=("", ""))
    caption, credit = credits.part(_LABEL.sub("", written))
    found += [credit, credits.without_label(apart)]
    return caption.strip(" |/"), "; ".join(dict.fromkeys(filter(None, found)))


def _parted(caption: HtmlElement) -> tuple[str, str]:
    """Its words, and a credit that only a tag, of no telling name, sets apart from them."""
    pieces: list[str] = []
    for block in text_blocks(caption):
        pieces += [
            piece.text for piece in block.pieces if not CONTROL.fullmatch(piece.text.strip())
        ]
        pieces.append("\n")
    for at in range(1, len(pieces)):  # style sheets put the space between two such spans
        if re.fullmatch(r"(?:[a-z]{2}|\d|[^A-Z][.!?])", pieces[at - 1][-2:]) and (
            pieces[at][:1].isupper()
        ):
            pieces[at - 1] += "\n"
    for at in range(max(1, len(pieces) - MOST_CREDIT_PIECES), len(pieces)):
        raw = "".join(pieces[:at])
        before, after = credits.tidy(raw), credits.tidy("".join(pieces[at:])).lstrip("|/–—- ")
        is_over = ends_sentence(before) and not _ABBREVIATION.search(before[-9:])
        is_apart = is_over or before.endswith("|") or (raw[-1:] == "\n" and _is_agency(after))
        is_one_name = after[-1:] != "." and not re.search(r", .+ and ", after)  # or those pictured
        if before and is_apart and _is_names(after) and (_is_agency(after) or is_one_name):
            return before, after
    first = next((at for at, piece in enumerate(pieces) if piece.strip()), 0)
    opening, rest = (credits.tidy("".join(p)) for p in (pieces[: first + 1], pieces[first + 1 :]))
    is_labelled = rest[:1].isupper() and ":" in opening[:-1] and not credits.part(opening)[0]
    is_title = re.match(r"\w+/", opening) and credits.part(opening)[0]  # Frost/Nixon Revival
    if is_labelled or (
        _is_agency(opening) and not is_title and _is_names(opening) and not rest[:1].islower()
    ):
        return rest, opening
    return credits.tidy("".join(pieces)), ""


def _is_agency(text: str) -> bool:
    """As in `Ana Reyes/Wire`, but not `AC/DC`."""
    return " " in text and bool(
        re.search(r"[^\W\d] ?[/|] ?[^\W\d]|©|Getty Images| for The ", text[:200])
    )


def _is_names(text: str) -> bool:
    """Whether it is short, and made of names alone."""
    if len(text) > credits.LONGEST_CREDIT:
        return False
    words = re.findall(r"[^\W\d_][\w.'’-]*", text)
    return any(word[0].isupper() for word in words) and all(
        word[0].isupper() or _LINKING_WORD.fullmatch(word) for word in words
    )
