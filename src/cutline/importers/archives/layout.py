"""From a page's tree to its headline, its paragraphs and the figures that stand among them."""

from dataclasses import dataclass, replace
from itertools import takewhile

from lxml.html import HtmlElement

from cutline.importers import values
from cutline.importers.archives import headlines, story
from cutline.importers.archives.credits import part
from cutline.importers.archives.figures import Figure, take_figures
from cutline.importers.archives.image_links import unsized
from cutline.importers.archives.markup import (
    Block,
    blocks,
    comparable,
    is_annotation,
    is_small,
    text_of,
)
from cutline.importers.archives.page_furniture import Furniture

MOST_LINKS = 200
_DATES = (
    "//meta[starts-with(@property, 'article:published') or @name='date']/@content"
    " | //*[contains(@itemprop, 'datePublished')]/@*[name()='content' or name()='datetime']"
)


@dataclass(frozen=True)
class Document:
    """An article as one file holds it."""

    headline: str
    paragraphs: tuple[str, ...]
    figures: tuple[Figure, ...] = ()
    date: str | None = None
    figures_elsewhere: int = 0
    """Captioned photos outside the article, as in a sidebar."""
    figures_repeated: int = 0
    furniture: int = 0
    """Lines that were left out from among the paragraphs."""
    annotations: int = 0
    is_front: bool = False
    """It lists stories, and is none itself."""


def lay_out(root: HtmlElement, *, is_all_article: bool = False) -> Document:
    date = next(filter(None, map(values.day, root.xpath(_DATES))), None)
    marks = set(filter(is_annotation, root.iter()))
    annotations = sum(mark.getparent() not in marks for mark in marks)
    figures = take_figures(root)
    flow = list(blocks(root, figures))
    texts = [block for block in flow if isinstance(block, Block)]
    article = texts if is_all_article else story.core(root, texts)
    opening = next((block.box for block in article if story.is_prose(block)), None)
    headline, heading = headlines.headline(root, opening)
    furniture = Furniture(root, [] if is_all_article else texts, article, heading)
    if not is_all_article:
        core = {block for block in article if not furniture.holds(block)}
        article = story.completed(texts, core, heading, furniture)
    captions = {comparable(figure.caption) for figure in figures.values() if figure.is_photo}
    article = [b for b in article if b.text != headline and not repeats_caption(b.text, captions)]
    kept = set(article)
    is_whole = is_all_article or not article
    body = root if is_whole else story.common_ancestor(article[0].box, article[-1].box)
    adjoining = _leading(flow, kept, heading, body) | _trailing(flow, kept)
    placed: list[Figure] = []
    position = elsewhere = left_out = 0
    for entry in flow:
        if isinstance(entry, Block):
            position += entry in kept
            left_out += entry not in kept and 0 < position < len(kept)
            continue
        figure = figures[entry]
        is_within = body in entry.iterancestors()
        parent = entry.getparent()
        is_inset = is_within and parent.tag == "aside" and is_small(parent) and not text_of(parent)
        is_near = is_within or bool(figure.caption and entry in adjoining)
        if is_near and not furniture.surrounds(parent.getparent() if is_inset else entry):
            placed.append(replace(figure, position=position))
        else:
            elsewhere += bool(figure.caption and figure.is_photo)
    distinct = _once(placed, position)
    return Document(
        headline,
        tuple(block.text for block in article),
        distinct,
        date,
        figures_elsewhere=elsewhere,
        figures_repeated=sum(bool(f.caption) for f in placed)
        - sum(bool(f.caption) for f in distinct),
        furniture=left_out,
        annotations=annotations,
        is_front=story.is_front(texts, article, heading, furniture),
    )


def repeats_caption(paragraph: str, captions: set[str]) -> bool:
    """Whether it is one of these comparable captions, with or without a credit."""
    return bool(captions) and not captions.isdisjoint(
        filter(None, map(comparable, (paragraph, part(paragraph)[0])))
    )


def _leading(
    flow: list[Block | HtmlElement],
    kept: set[Block],
    heading: HtmlElement | None,
    body: HtmlElement,
) -> set[HtmlElement]:
    """Figures above the text: from just over the headline on, or in the same <article>."""
    start = next((at for at, entry in enumerate(flow) if entry in kept), 0)
    under_heading = set() if heading is None else set(heading.iter())
    top = next(
        (at for at, e in enumerate(flow) if isinstance(e, Block) and e.box in under_heading),
        start,
    )
    while top and not isinstance(flow[top - 1], Block):
        top -= 1
    frame = body.xpath("ancestor-or-self::article[1]")
    return {
        entry
        for at, entry in enumerate(flow[:start])
        if not isinstance(entry, Block)
        if at >= top or (frame and frame[0] in entry.iterancestors())
    }


def _trailing(flow: list[Block | HtmlElement], kept: set[Block]) -> set[HtmlElement]:
    """Figures that follow the last paragraph before any other text does."""
    end = max((at + 1 for at, entry in enumerate(flow) if entry in kept), default=len(flow))
    return set(takewhile(lambda entry: not isinstance(entry, Block), flow[end:]))


def _once(figures: list[Figure], length: int) -> tuple[Figure, ...]:
    """A photo that a page repeats counts once: where it stands within the text, if it does."""
    distinct: list[Figure] = []
    seen: dict[tuple[str, str], int] = {}  # by caption and link, and by caption alone
    for figure in sorted(figures, key=lambda figure: figure.position in (0, length)):
        caption = comparable(figure.caption)
        keys = [(caption, unsized(link) if caption else link) for link in figure.links]
        at = next((seen[key] for key in keys if key in seen), None)
        if at is None and (last := seen.get((caption, ""))) is not None:
            is_variant = figure.is_for_one_screen or distinct[last].is_for_one_screen
            at = last if not keys or (caption and is_variant) else None
        if at is None:
            at = len(distinct)
            distinct.append(figure)
        else:  # a browser saves only the size that it shows
            links = (*distinct[at].links, *figure.links)[:MOST_LINKS]
            distinct[at] = replace(distinct[at], links=links)
        seen |= dict.fromkeys([*keys, (caption, "")], at)
    return tuple(sorted(distinct, key=lambda figure: figure.position))
