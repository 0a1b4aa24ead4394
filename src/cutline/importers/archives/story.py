"""Which of a page's text is its story."""

import re
from collections.abc import Iterator
from itertools import dropwhile, groupby, islice

from lxml import html
from lxml.html import HtmlElement

from cutline.importers.archives.markup import HEADINGS, Block, ends_sentence, lineage, names
from cutline.importers.archives.page_furniture import Furniture

SHORTEST_SENTENCE = 20
SURELY_PROSE = 100
SHORTEST_STORY = 300
FEWEST_TEASERS = 3
_BYLINE = re.compile(r"By [A-Z]\S+ [A-Z]|(?i:(?:last |originally )?(?:posted|published|updated)\b)")
_RUNNING_TEXT = HEADINGS | {"p", "li", "blockquote", "pre"}


def core(root: HtmlElement, texts: list[Block]) -> list[Block]:
    """Those that readability keeps. It rebuilds the tree, so each carries its number through."""
    from readability import Document as Readability

    pieces = [block.longest for block in texts]
    for number, piece in enumerate(pieces):
        setattr(piece.element, piece.side, f"{piece.text}\ue000{number}\ue000")
    summary = Readability(html.tostring(root, encoding="unicode")).summary()
    for piece in pieces:
        setattr(piece.element, piece.side, piece.text)
    chosen = set(re.findall("\ue000([0-9]+)\ue000", summary))
    return [block for number, block in enumerate(texts) if str(number) in chosen]


def completed(
    texts: list[Block], kept: set[Block], heading: HtmlElement | None, furniture: Furniture
) -> list[Block]:
    """With the paragraphs that readability lost for their wrappers: before, among and after."""
    if not any(map(is_prose, kept)):  # it took the teasers beside a brief story
        after = dropwhile(lambda block: block.box is not heading, texts)
        kept = kept | set(islice((b for b in after if is_prose(b) and not furniture.holds(b)), 1))
    places = [at for at, block in enumerate(texts) if block in kept]
    if not places:
        return []
    first, last = places[0], places[-1]
    body = common_ancestor(texts[first].box, texts[last].box)
    top = next((at for at in range(first) if texts[at].box is heading), None)
    frame = body if top is None else common_ancestor(heading, body)
    frame = next((outer for outer in lineage(frame) if outer.tag == "article"), frame)
    is_framed = frame.tag == "article" or "articleBody" in names(frame)
    shapes = {_shape(block) for block in kept if is_prose(block)}
    own_classes = {shape[0] for shape in shapes}
    holding = {outer for block in kept for outer in lineage(block.box)}
    holding.update(() if heading is None else lineage(heading))
    found = set(kept)
    for box, places_in_box in groupby(range(len(texts)), lambda at: _branch(texts[at], holding)):
        span = list(places_in_box)
        if frame not in lineage(box) or span[-1] < (top or 0) or box.tag == "article":
            continue
        run = [texts[at] for at in span if not furniture.holds(texts[at])]
        if box.tag in HEADINGS and first < span[-1] < last and texts[span[-1] + 1] in kept:
            found.update(run)
        prose = [block for block in run if is_prose(block) and not _BYLINE.match(block.text)]
        # A box of links with one short sentence is furniture as a whole.
        whole = run if _length(prose) > SURELY_PROSE else [texts[at] for at in span]
        if 2 * _length(prose) <= _length(whole):
            continue
        # After the story come notes on its author and publisher, which are set differently.
        is_beside = box.getparent() in (body, body.getparent()) and box.getparent().tag != "body"
        is_alike = _shape(prose[0])[0] in own_classes and (is_framed or is_beside)
        if span[0] > last and not is_alike and _shape(prose[0]) not in shapes:
            continue
        is_above = span[0] < first and len(prose) == 1
        found.update(prose, [] if is_above else (b for b in run if b.box.tag in _RUNNING_TEXT))
    return [block for block in texts if block in found]


def is_front(
    texts: list[Block], story: list[Block], heading: HtmlElement | None, furniture: Furniture
) -> bool:
    """Whether the page has teasers for several stories, and next to no text of its own."""
    summaries = set(_summaries(texts, furniture))
    own = [block for block in story if block not in summaries and is_prose(block)]
    if own and own[0].box.xpath("//meta[@property='og:type'][@content='article']"):
        return False
    frame = None if heading is None else next(heading.iterancestors("article"), None)
    teased = {
        title.longest.link
        for title in furniture.titles
        if title.box.tag in HEADINGS or not furniture.cards.isdisjoint(lineage(title.box))
        if frame is None or frame in lineage(title.box)  # a brief story may have many beside it
        if not title.box.xpath("ancestor::aside | ancestor::nav | ancestor::footer")
    }
    return len(teased) >= FEWEST_TEASERS and len(own) < 2 and _length(own) < SHORTEST_STORY


def _summaries(texts: list[Block], furniture: Furniture) -> Iterator[Block]:
    """The first sentence-like text under each linked heading."""
    is_due = False
    for block in texts:
        if block.box.tag in HEADINGS:
            is_due = block in furniture.titles
        elif is_due and is_prose(block):
            is_due = False
            yield block


def common_ancestor(one: HtmlElement, other: HtmlElement) -> HtmlElement:
    above = set(lineage(other))
    return next(outer for outer in lineage(one) if outer in above and outer.tag != "p")


def _branch(block: Block, holding: set[HtmlElement]) -> HtmlElement:
    """The largest element around it that holds nothing known to be of the story."""
    return next((o for o in reversed(lineage(block.box)) if o not in holding), block.box)


def _length(texts: list[Block]) -> int:
    return sum(len(block.text) for block in texts)


def _shape(block: Block) -> tuple[str | None, ...]:
    return tuple(outer.get("class") or outer.tag for outer in lineage(block.box)[:3])


def is_prose(block: Block) -> bool:
    is_sentence = ends_sentence(block.text) and len(block.text) >= SHORTEST_SENTENCE
    is_sentence = is_sentence or (block.box.tag == "p" and len(block.text) > SURELY_PROSE)
    return (
        is_sentence and block.box.tag not in HEADINGS and 2 * len(block.unlinked) > len(block.text)
    )
