"""From a page's tree to its headline, its paragraphs and the figures that stand among them."""

import re
from dataclasses import dataclass, replace
from itertools import takewhile

from lxml import html
from lxml.html import HtmlElement
from readability import Document as Readability

from cutline.importers import values
from cutline.importers.archives.credits import part, tidy
from cutline.importers.archives.figures import Figure, take_figures
from cutline.importers.archives.markup import Block, blocks, names, text_of

_ELSEWHERE = re.compile(
    r"related|recommend|promo|teaser|sidebar|most-?(?:read|popular)|newsletter|advert"
    r"|\b(?:ads?|comments)\b",
    re.I,
)
_TITLE_PARTS = re.compile(r" [|·»–—-] | :: ")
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


def lay_out(root: HtmlElement, *, is_all_article: bool = False) -> Document:
    headline, heading = _headline(root)
    date = next(filter(None, map(values.day, root.xpath(_DATES))), None)
    figures = take_figures(root)
    flow = list(blocks(root, figures))
    texts = [block for block in flow if isinstance(block, Block)]
    captions = {comparable(figure.caption) for figure in figures.values() if figure.caption}
    article = [
        block
        for block in (texts if is_all_article else _main_text(root, texts))
        if block.text != headline and not repeats_caption(block.text, captions)
    ]
    kept = set(article)
    body = root if is_all_article or not article else _common_ancestor(article)
    adjoining = _leading(flow, kept, heading, body) | _trailing(flow, kept)
    placed: list[Figure] = []
    position = elsewhere = 0
    for entry in flow:
        if isinstance(entry, Block):
            position += entry in kept
            continue
        figure = figures[entry]
        is_within = body in entry.iterancestors()
        parent = entry.getparent()
        is_inset = is_within and parent.tag == "aside" and not text_of(parent)
        is_near = is_within or bool(figure.caption and entry in adjoining)
        if is_near and not _is_aside(parent.getparent() if is_inset else entry, body):
            placed.append(replace(figure, position=position))
        else:
            elsewhere += bool(figure.caption and figure.is_photo)
    paragraphs = tuple(block.text for block in article)
    return Document(headline, paragraphs, _once(placed, position), date, elsewhere)


def comparable(text: str) -> str:
    return re.sub(r"\W+", "", text).casefold()


def repeats_caption(paragraph: str, captions: set[str]) -> bool:
    """Whether it is one of these comparable captions, with or without a credit."""
    return bool(captions) and not captions.isdisjoint(
        filter(None, map(comparable, (paragraph, part(paragraph)[0])))
    )


def _headline(root: HtmlElement) -> tuple[str, HtmlElement | None]:
    """The heading that the page's title repeats. A site's name is often a heading too."""
    stated = root.xpath("//meta[@property='og:title']/@content") + root.xpath("//title/text()")
    titles = [tidy(title) for title in stated if title.strip()]
    # A title's longest part is the headline, and the others name the section and the site.
    short = [max(_TITLE_PARTS.split(title), key=len) for title in titles]
    headings = [(text, h) for h in root.xpath("//h1 | //h2") if comparable(text := text_of(h))]
    for text, heading in headings:
        plain = comparable(text)
        if any(comparable(s) in plain in comparable(t) for s, t in zip(short, titles, strict=True)):
            return text, heading
    site_names = {piece for title in titles for piece in _TITLE_PARTS.split(title)} - {*short}
    first = [(text, h) for text, h in headings if h.tag == "h1" and text not in site_names]
    # In an <article>, even one that is shorter than the site's name is the headline.
    first[:0] = [(text, h) for text, h in headings if h.xpath("self::h1[ancestor::article]")]
    return first[0] if first else (short[0] if short else "", None)


def _main_text(root: HtmlElement, texts: list[Block]) -> list[Block]:
    """Those that readability keeps. It rebuilds the tree, so each carries its number through."""
    for number, block in enumerate(texts):
        written = getattr(block.element, block.side)
        setattr(block.element, block.side, f"{written}\ue000{number}\ue000")
    summary = Readability(html.tostring(root, encoding="unicode")).summary()
    chosen = set(re.findall("\ue000([0-9]+)\ue000", summary))
    kept = [block for number, block in enumerate(texts) if str(number) in chosen]
    kept = [block for block in kept if not block.holder.xpath("ancestor-or-self::nav")]
    if not kept:
        return []
    # On a short page readability gives up and keeps everything.
    longest = max(kept, key=lambda block: len(block.text)).holder
    return [block for block in kept if not _is_aside(block.holder, longest)]


def _common_ancestor(article: list[Block]) -> HtmlElement:
    first, last = article[0].holder, article[-1].holder
    above_last = {last, *last.iterancestors()}
    return next(
        element
        for element in (first, *first.iterancestors())
        if element in above_last and element.tag != "p"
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
        (at for at, e in enumerate(flow) if isinstance(e, Block) and e.holder in under_heading),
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


def _is_aside(element: HtmlElement, body: HtmlElement) -> bool:
    """Whether something that does not also hold the article sets the element apart from it."""
    around_body = {body, *body.iterancestors()}
    return any(
        outer.tag in ("nav", "aside")
        or (outer.tag == "footer" and outer.getparent().tag != "blockquote")
        or _ELSEWHERE.search(f"{names(outer)} {outer.get('id', '')}" if outer.tag == "div" else "")
        for outer in (element, *element.iterancestors())
        if outer not in around_body
    )


def _once(figures: list[Figure], length: int) -> tuple[Figure, ...]:
    """A photo that a gallery repeats counts once: where it stands within the text, if it does."""
    links_seen: dict[str, set[str]] = {}
    distinct = []
    for figure in sorted(figures, key=lambda figure: figure.position in (0, length)):
        earlier = links_seen.get(figure.caption)
        if earlier is None or (figure.links and earlier.isdisjoint(figure.links)):
            distinct.append(figure)
        links_seen.setdefault(figure.caption, set()).update(figure.links)
    return tuple(sorted(distinct, key=lambda figure: figure.position))
