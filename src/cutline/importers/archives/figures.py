"""Finding a page's figures, and taking their captions and credits out of its text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice

from lxml.html import HtmlElement, fragment_fromstring

from cutline.importers.archives import credits, image_links
from cutline.importers.archives.markup import names, text_of

STRAY_CHARACTERS = 40  # of other text in a photo's wrapper, such as "Enlarge" or "3 of 12"
MOST_WRAPPED_PARTS = 12
LONGEST_UNMARKED_CAPTION = 600
_CAPTION = re.compile(r"(?<!has-)(?<!no-)(?<!with-)caption(?!ed)|cutline", re.I)
_CREDIT = re.compile(r"credit|copyright|photographer|attribution|byline", re.I)
_CAPTION_LABEL = re.compile(r"^(?:(?:main )?image|caption) ?: |^(?:image|media) caption,? ", re.I)
_NEVER_CAPTIONS = frozenset({"html", "body", "main", "article", "figure", "img"})


@dataclass(frozen=True)
class Figure:
    caption: str = ""
    credit: str = ""
    links: tuple[str, ...] = ()
    """Where its image may be, the best first."""
    line: int | None = None
    position: int = 0
    is_photo: bool = True
    is_shared: bool = False
    """The caption is of several photos together."""
    is_inferred: bool = False
    """Only its place and style say that the caption is one."""


def take_figures(root: HtmlElement) -> dict[HtmlElement, Figure]:
    """Each figure by the element that marks its place. Their text leaves the tree."""
    found: dict[HtmlElement, Figure] = {}
    for element in reversed(root.xpath("//figure")):  # a gallery's slides before the gallery
        found[element] = _take(element, list(_captions(element)))
    for caption in list(_captions(root)):
        if root not in caption.iterancestors():  # it left with an earlier caption's photo
            continue
        if (holder := _holder(caption)) is not None:
            found[holder] = _take(holder, list(_captions(holder)))
            continue
        if caption.tag == "figcaption":
            found[caption] = Figure(*_words([caption]), _over_headline(caption), caption.sourceline)
        caption.clear(keep_tail=True)
    for image in root.xpath("//img[not(ancestor::noscript)]"):
        if image.get("data-caption"):
            found[image] = _take(image, [])
    _take_unmarked_captions(root, found)
    return found


def _captions(element: HtmlElement) -> Iterator[HtmlElement]:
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


def _holder(caption: HtmlElement) -> HtmlElement | None:
    """The element that holds this caption's photo and little else, made if need be."""
    before = _neighbour(caption, -1)
    for ancestor in list(caption.iterancestors())[:3]:
        if next(islice(ancestor, MOST_WRAPPED_PARTS, None), None) is not None:
            break
        if images := ancestor.xpath(".//img[not(ancestor::noscript)] | .//*[@data-src]"):
            own = {caption, *_credits(ancestor)}
            stray = len(text_of(ancestor)) - sum(len(text_of(element)) for element in own)
            is_alone = len(images) == 1 or len(list(_captions(ancestor))) == 1
            if stray <= STRAY_CHARACTERS and is_alone and not ancestor.xpath(".//h1"):
                return ancestor
            break
    if before is None or text_of(before) or not before.xpath("descendant-or-self::img"):
        return None
    holder = caption.makeelement("figure")
    holder.sourceline = before.sourceline
    holder.tail, caption.tail = caption.tail, None
    before.addprevious(holder)
    holder.extend([before, caption])
    return holder


def _over_headline(caption: HtmlElement) -> tuple[str, ...]:
    """A caption that is set with the headline belongs to the picture just above the two."""
    if caption.getparent().find(".//h1") is not None:
        for ancestor in caption.iterancestors():
            if (above := ancestor.getprevious()) is not None:
                is_picture = len(above.findall(".//img")) == 1 and not text_of(above)
                return image_links.find(above) if is_picture else ()
    return ()


def _take(element: HtmlElement, captions: list[HtmlElement]) -> Figure:
    credit_parts = _credits(element)
    caption, credit = _words([part for part in captions if part not in credit_parts], credit_parts)
    if not caption and (stated := element.xpath("descendant-or-self::*/@data-caption")):
        caption, stated_credit = _words([fragment_fromstring(stated[0], create_parent="div")])
        credit = credit or stated_credit
    links = image_links.find(element)
    is_text = not links and element.xpath(".//blockquote | .//table | .//pre")
    is_player = element.xpath(".//video | .//audio | .//iframe | .//object | .//embed")
    described = {alt for alt in element.xpath(".//img/@alt") if len(alt.split()) > 1}
    slides = element.xpath(".//figure")
    figure = Figure(
        caption,
        credit,
        links,
        element.sourceline,
        is_photo=bool((links or caption) and not (is_text or is_player or slides)),
        is_shared=len(described) > 1,
    )
    for part in captions if is_text or slides else [element]:
        part.clear(keep_tail=True)
    return replace(figure, is_photo=False, caption="") if is_text else figure


def _credits(element: HtmlElement) -> list[HtmlElement]:
    """The outermost elements below it that are marked as credits, and wrap no caption or photo."""
    marked = [
        part
        for part in element.iterdescendants()
        if (part.tag == "cite" and not (part.tail or "").strip()) or _CREDIT.search(names(part))
        if part.tag not in ("figcaption", "img") and part.find(".//img") is None
        if all(inner.tag == "a" or _CREDIT.search(names(inner)) for inner in _captions(part))
    ]
    return [part for part in marked if not any(outer in marked for outer in part.iterancestors())]


def _words(captions: list[HtmlElement], marked: list[HtmlElement] | None = None) -> tuple[str, str]:
    """The caption and the credit."""
    if marked is None:
        marked = [part for caption in captions for part in _credits(caption)]
    stated = [credits.without_label(text_of(part)) for part in marked]
    for part in marked:
        part.clear(keep_tail=True)
        part.text = " "
    written = max(map(text_of, captions), key=len, default="")  # a page may add a shortened copy
    caption, credit = credits.part(_CAPTION_LABEL.sub("", written))
    return caption.strip(" |/"), "; ".join(dict.fromkeys(filter(None, stated))) or credit


def _take_unmarked_captions(root: HtmlElement, found: dict[HtmlElement, Figure]) -> None:
    """Editors with no caption field write an italic line or a one-item list under the photo."""
    bare = [element for element, figure in found.items() if figure.is_photo and not figure.caption]
    photos = {_with_wrappers(element): element for element in bare + root.xpath("//img")}
    for wrapper, element in photos.items():
        below = _neighbour(wrapper, 1)
        if below is None or below in found or not _is_set_as_caption(below):
            continue
        figure = found.get(element) or Figure(
            links=image_links.find(wrapper), line=element.sourceline
        )
        caption, credit = _words([below])
        found[element] = replace(
            figure,
            caption=caption,
            credit=figure.credit or credit,
            is_shared=_neighbour(wrapper, -1) in photos or len(wrapper.findall(".//img")) > 1,
            is_inferred=True,
        )
        below.clear(keep_tail=True)


def _is_set_as_caption(element: HtmlElement) -> bool:
    text = text_of(element)
    if not 0 < len(text) <= LONGEST_UNMARKED_CAPTION or element.xpath(".//img"):
        return False
    if element.tag not in ("p", "div", "ul") and (element.tail or "").strip():
        return False  # a sentence that only opens in italics
    is_link = any(text_of(link) == text for link in element.iter("a"))
    is_italic = any(text_of(part) == text for part in element.iter("em", "i", "small"))
    is_one_item = element.tag == "ul" and len(element) == 1
    return not is_link and (is_one_item or (is_italic and not re.fullmatch(r"h\d", element.tag)))


def _with_wrappers(element: HtmlElement) -> HtmlElement:
    while (parent := element.getparent()) is not None and not any(
        map(str.strip, parent.itertext())
    ):
        element = parent
    return element


def _neighbour(element: HtmlElement, step: int) -> HtmlElement | None:
    """The next (1) or previous (-1) element, if only line breaks lie between the two."""
    last = element
    for sibling in element.itersiblings(preceding=step < 0):
        if ((last if step > 0 else sibling).tail or "").strip():
            break
        if sibling.tag != "br":
            return sibling
        last = sibling
    return None
