"""What a site sets in and around its stories: adverts, prompts and teasers for other stories."""

import re
from collections import Counter
from functools import cache
from urllib.parse import urlsplit

from lxml.html import HtmlElement

from cutline.importers.archives.markup import (
    HEADINGS,
    Block,
    comparable,
    ends_sentence,
    is_small,
    lineage,
    names,
    text_blocks,
)

LONGEST_PROMPT = 300
LONGEST_TEASER = 500
SHORTEST_TITLE = 25
_NAMED = re.compile(
    r"(?<![a-z])(?<!has-)(?<!with-)(?<!no-)(?:related|recommend|promo|teaser|sidebar|newsletter"
    r"|advert|sponsor|most-?(?:read|popular)|sign-?up|outbrain|taboola|recirc|breadcrumb|byline"
    r"|comentari|commentaire|kommentar(?:e|er)\b|commenti\b|disqus"
    r"|bottom-of-(?:article|story)|copyright|footnotes|author-(?:bio|box|info)|about-(?:the-)?author|more-(?:stories|from)|read-next"
    r"|(?:ads?(?!-free)|dfp|comments?|subscribe|share|sharing|cta|donate|cookies?|trending|bio"
    r"|complementary|navigation|dialog|tags)(?![a-z]))"
)
_POINTER = (
    r"read (?:more|also|next)|also read|see (?:also|more)|related|recommended|more (?:on|from)"
    r"|don['’]t miss|you (?:may|might) also like|(?:[àa] )?lire aussi|lesen sie auch|mehr zum thema"
    r"|le[ea] también|te puede interesar|leia (?:também|mais)|leggi anche|lees ook|関連記事"
)
_LABEL = re.compile(
    rf"\W*(?:advert(?:isement|ising)?|ad|sponsored(?: content)?|anzeige|werbung|publicit[ée]|広告"
    r"|publicidade?|pubblicità|реклама|(?:advertisement\W+)?(?:(?:the )?(?:story|article) continues"
    r"|scroll to continue|continue reading|skip advert)[\w ]{0,40}|share(?: this(?: \w+)?)?"
    rf"|(?:{_POINTER})(?: (?:stories|articles|coverage|content|links|posts|news))?)\W*",
    re.I,
)
_POINTS = re.compile(rf"\W*(?:{_POINTER})[\w ]{{0,20}}[:|»>]", re.I)
_PROMPT = re.compile(
    r"(?:^|(?<=[.!?:] ))(?:please )?(?:(?:sign up|subscribe|register) (?:now|today|here|for|to)\b"
    r"|follow us\b|click here\b|(?:get|download|join|support|try) our\b|share this\b)",
    re.I,
)
_RIGHTS = re.compile(r"^(?:©|copyright (?:©|\d{4}))|\ball rights reserved\.(?! *[\"”])", re.I)
_OFFER = re.compile(r"\b(?:our|us|newsletters?|inbox|app|subscribe|click|share this)\b", re.I)


class Furniture:
    """Judges a page's parts, given its `texts` and those of them that are likely its `story`."""

    def __init__(
        self, root: HtmlElement, texts: list[Block], story: list[Block], heading: HtmlElement | None
    ) -> None:
        self._own = set(lineage(root if heading is None else heading))
        hosts = Counter(map(_host, root.xpath("//a/@href")))
        self._hosts = {"", *(host for host, _ in hosts.most_common(1))}
        self.titles = {
            block: None
            for block in texts
            if block.box.tag in HEADINGS or len(block.text) >= SHORTEST_TITLE
            if self._is_story_link(block.longest.link)
            if block.box is not heading and not comparable(block.unlinked)
        }
        """Lines that are wholly a link to another page of the site."""
        self.cards = self._cards()
        """Elements that hold such a title with its photo or summary."""
        # On a short page readability gives up and keeps everything.
        likely = [block for block in story if self.cards.isdisjoint(lineage(block.box))]
        around = lineage(max(likely, key=lambda block: len(block.unlinked)).box if likely else root)
        self._own.update(around)
        # A story that adverts cut into parts repeats its wrappers, whatever they are called.
        self._own_classes = {element.get("class") for element in around} - {None}
        self._known: dict[HtmlElement, bool] = {}

    def surrounds(self, element: HtmlElement) -> bool:
        """Whether something that does not also hold the story sets the element apart from it."""
        for outer in lineage(element):
            if outer in self._own:
                break
            if outer not in self._known:
                self._known[outer] = self._is_apart(outer)
            if self._known[outer]:
                return True
        return False

    def holds(self, block: Block) -> bool:
        is_title = block in self.titles and (
            block.box.tag in HEADINGS or not ends_sentence(block.text)
        )
        return is_title or self.surrounds(block.box) or _reads_as_furniture(block)

    def _is_apart(self, element: HtmlElement) -> bool:
        if element.tag in ("nav", "aside", "form", "dialog") or element in self.cards:
            return True
        if element.tag == "footer":
            return element.getparent().tag != "blockquote"
        if element.tag == "a":
            return self._is_story_link(element.get("href", ""))
        # The id of a subheading or a section is often made from its words.
        id = element.get("id", "") if element.tag not in HEADINGS else ""
        id = "" if element.tag == "section" and "-" in id else id
        called = re.sub(r"(?<=[a-z])(?=[A-Z])|_+", "-", f"{names(element)} {id}").lower()
        return element.get("class") not in self._own_classes and bool(_NAMED.search(called))

    def _is_story_link(self, link: str) -> bool:
        is_other = re.search(
            r"#|\.(?:jpe?g|png|webp|gif|pdf)\b|^(?:javascript|mailto):", link, re.I
        )
        return bool(link) and not is_other and _host(link) in self._hosts

    def _cards(self) -> set[HtmlElement]:
        cards = set()
        read = cache(text_blocks)
        for title in self.titles:
            for outer in lineage(title.box)[:5]:
                if outer in self._own or outer.tag == "body" or not is_small(outer):
                    break
                rest = [block for block in read(outer) if block.box is not title.box]
                summary = [block for block in rest if ends_sentence(block.text)]
                if len(summary) > 1 or sum(len(block.text) for block in rest) > LONGEST_TEASER:
                    break
                if summary and summary[0] is read(outer)[0]:
                    break  # a paragraph of the story, and then a link
                links = [link.get("href") for link in outer.iter("a")]
                is_titled = title.box.tag in HEADINGS or links.count(title.longest.link) > 1
                is_more = outer is not title.box or bool(outer.xpath("a//figure | a//img"))
                if is_more and (is_titled or outer.tag in ("a", "article", "li")):
                    cards.add(outer)
        return cards


def _reads_as_furniture(block: Block) -> bool:
    text, unlinked = block.text, block.unlinked
    if len(text) > LONGEST_PROMPT or block.box.tag == "pre":
        return False
    # In any language, a short label and then a link as long as a headline
    is_pointer = len(text) - len(unlinked) >= SHORTEST_TITLE and "://" not in text
    is_pointer = is_pointer and re.fullmatch(r"[^:：]{0,24}[:：|»►>]\W*", unlinked) is not None
    is_prompt = _PROMPT.search(text) and _OFFER.search(text) and not re.search('["“”]', text)
    is_prompt = is_prompt and next(block.box.iterancestors("blockquote"), None) is None
    return bool(
        is_pointer
        or is_prompt
        or _LABEL.fullmatch(text)
        or _RIGHTS.search(text)
        or (unlinked != text and _POINTS.match(text))
    )


def _host(link: str) -> str:
    try:
        return urlsplit(link).netloc.removeprefix("www.")
    except ValueError:
        return ""
