"""HTML as a tree, and as the blocks of text that a reader sees."""

import re
from collections.abc import Container, Iterator
from contextlib import suppress
from dataclasses import dataclass

from lxml import etree, html
from lxml.html import HtmlElement
from w3lib.encoding import html_body_declared_encoding, read_bom, to_unicode

from cutline.importers.archives.credits import tidy

BLOCK_TAGS = (
    html.defs.block_tags
    | {"article", "aside", "body", "details", "figcaption", "figure", "footer", "header"}
    | {"main", "nav", "section", "summary"}
) - {"del", "ins"}
UNREAD_TAGS = frozenset(
    {"audio", "button", "head", "iframe", "noscript", "object", "select", "textarea", "video"}
)
_UNSEEN_CLASS = re.compile(r"visually-?hidden|sr-only|screen-?reader|off-?screen", re.I)
_UNSEEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def decode(page: bytes) -> str:
    """The page's text, or ValueError with a remedy."""
    # Editors save as UTF-8 and leave the old declaration. Other text is seldom valid UTF-8.
    with suppress(UnicodeError):
        if b"\x1b$" not in page:  # ISO-2022 is the exception
            return page.decode("utf-8-sig")
    encoding = read_bom(page)[0] or html_body_declared_encoding(page) or "utf-8"
    if "\N{REPLACEMENT CHARACTER}" in (text := to_unicode(page, encoding)):
        raise ValueError(
            f"the text cannot be read as {encoding}. Save it as UTF-8, or declare its encoding "
            "with <meta charset>."
        )
    return text.removeprefix("\N{BYTE ORDER MARK}")


def parse(text: str) -> HtmlElement:
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    try:
        root = html.document_fromstring(text.encode(), parser)
    except etree.ParserError:  # nothing but space and comments
        return html.document_fromstring("<body>")
    if any(error.level == etree.ErrorLevels.FATAL for error in parser.error_log):
        raise ValueError("its markup cannot be read to the end. Save it again from a browser.")
    # lxml parses control characters, but refuses to move text that holds one.
    for element in root.iter():
        for side in ("text", "tail"):
            if _NOT_IN_XML.search(written := getattr(element, side) or ""):
                setattr(element, side, _NOT_IN_XML.sub(" ", written))
    for element in root.xpath(". | body"):  # some pages hide themselves until a script has run
        element.attrib.clear()
    etree.strip_elements(root, "script", "style", "svg", "template", with_tail=False)
    return root


def names(element: HtmlElement) -> str:
    """What the page's author calls the element."""
    return " ".join(element.get(key, "") for key in ("class", "itemprop", "data-testid"))


@dataclass(frozen=True, slots=True, eq=False)
class Block:
    """A run of text between block boundaries."""

    text: str
    element: HtmlElement
    side: str
    """Its longest piece is this attribute of `element`: "text" or "tail"."""

    @property
    def holder(self) -> HtmlElement:
        return self.element if self.side == "text" else self.element.getparent()


def blocks(root: HtmlElement, stops: Container[HtmlElement] = ()) -> Iterator[Block | HtmlElement]:
    """The visible text under `root`, and those of `stops` that stand in it, in reading order."""
    pieces: list[Block] = []

    def flush() -> Iterator[Block]:
        if text := tidy("".join(piece.text for piece in pieces)):
            longest = max(pieces, key=lambda piece: len(piece.text.strip()))
            yield Block(text, longest.element, longest.side)
        pieces.clear()

    walker = etree.iterwalk(root, events=("start", "end"))
    for event, element in walker:
        is_unseen = element is not root and _is_unseen(element)
        if _is_break(element) and not is_unseen:
            yield from flush()
        if event == "end":
            if element is not root and element.tail:
                pieces.append(Block(element.tail, element, "tail"))
        elif is_unseen or element in stops:
            # A gallery hides all of its slides but one.
            yield from (inner for inner in element.iter() if inner in stops)
            walker.skip_subtree()
        elif written := " " if element.tag == "br" else element.text:
            pieces.append(Block(written, element, "text"))
    yield from flush()


def text_of(element: HtmlElement) -> str:
    return " ".join(block.text for block in blocks(element) if isinstance(block, Block))


def _is_break(element: HtmlElement) -> bool:
    if element.tag != "br":
        return element.tag in BLOCK_TAGS
    following = element.getnext()
    return following is not None and following.tag == "br" and not (element.tail or "").strip()


def _is_unseen(element: HtmlElement) -> bool:
    return bool(
        element.tag in UNREAD_TAGS
        or element.get("hidden") is not None
        or _UNSEEN_CLASS.search(element.get("class", ""))
        or _UNSEEN_STYLE.search(element.get("style", ""))
    )
