"""A page's headline, as against the names of its site and section."""

import re
from itertools import takewhile

from lxml.html import HtmlElement

from cutline.importers.archives.credits import tidy
from cutline.importers.archives.markup import comparable, is_small, lineage, names, text_of

LONGEST_TITLE = 1000
_TITLE_PARTS = re.compile(r" [·•»«–—/-] | ?[|｜] ?| :: ")
_HOME = re.compile(r"(?:(?:https?:)?//[^/]+/?|/)")
_SITE = re.compile(r"(?:site|blog)[_-]?(?:title|name)|\blogo|\bbrand(?:ing)?\b", re.I)
_HEADLINE = re.compile(r"headline|(?:post|entry|article|story)[_-]{0,2}title", re.I)


def headline(root: HtmlElement, story: HtmlElement | None) -> tuple[str, HtmlElement | None]:
    """Its text, and the heading that holds it. `story` is where the text begins."""
    stated = root.xpath("//meta[@property='og:title']/@content") + root.xpath("//title/text()")
    titles = [tidy(title[:LONGEST_TITLE]) for title in stated if title.strip()][:3]
    sites = _site_names(root)
    cut = [t.partition(": ")[2] if comparable(t.partition(": ")[0]) in sites else t for t in titles]
    split = [[p for p in _TITLE_PARTS.split(t) if comparable(p) not in sites] for t in cut]
    parts = {comparable(part) for each in split for part in each}
    # Of the parts that are left, the longest is the headline unless a heading says otherwise.
    longest = [max(each, key=len) for each in split if each]
    headings = {
        heading: text
        for heading in root.iter("h1", "h2", "h3")
        if is_small(heading) and comparable(text := text_of(heading)) not in sites
    }
    above = set(takewhile(lambda element: element is not story, root.iter()))
    repeated = [
        heading
        for heading, text in headings.items()
        if any(comparable(part) in comparable(text) for part in longest)
        if any(comparable(text) in comparable(title) for title in titles)
    ]
    repeated.sort(key=lambda heading: (heading not in above, heading.tag))
    own = [h for h in headings if h.tag == "h1" and any(o.tag == "article" for o in lineage(h))]
    own += [h for h in headings if h in above and _HEADLINE.search(names(h))]
    first = [h for h, text in headings.items() if h.tag == "h1" and comparable(text) not in parts]
    if repeated and repeated[0] not in own:
        # A long name of a site passes for the headline, but the true one is nearer the story.
        later = [h for h in headings if h in above][::-1]
        later = list(takewhile(lambda heading: heading is not repeated[0], later))
        leads = comparable(titles[0]).startswith(comparable(headings[repeated[0]]))
        rivals = [h for h in later if h.tag == "h1" or not leads or h in own[:1]]
        repeated[:0] = [h for h in rivals if comparable(headings[h]) in parts][:1]
        repeated[:0] = [h for h in rivals if h.tag == "h1" and h in own[:1]]
    candidates = repeated + [h for h in own if h.tag == "h1"] + first + own[-1:] * (not longest)
    if candidates:
        return headings[candidates[0]], candidates[0]
    return next(iter(longest + titles), ""), None


def _site_names(root: HtmlElement) -> set[str]:
    stated = root.xpath("//meta[@property='og:site_name' or @name='application-name']/@content")
    for element in root.iter("a", "h1", "h2", "p", "div", "span"):
        is_home = _HOME.fullmatch(element.get("href", "")) or element.get("rel") == "home"
        is_named = _SITE.search(f"{names(element)} {element.get('id', '')}")
        if (is_home or is_named) and is_small(element, 8):
            stated += [text_of(element), *element.xpath(".//img/@alt")]
    return {"", *map(comparable, stated)}
