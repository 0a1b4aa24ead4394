"""The tags that WordPress, Hugo, Jekyll and their like replace when they publish a story."""

import re
from collections.abc import Callable
from dataclasses import dataclass

REMOVED = "Shortcodes taken out of articles, with any caption in them"
# Each form stops at the next opening of its kind, so that unclosed ones take linear time.
_TAG = re.compile(
    r"""\\?\[(?P<square>/?[a-z][\w\\-]{1,60}(?:[\s=](?>="[^"]{0,2000}"|[^\[\]]){0,2000}?)?)/?\\?\]"""
    r"|\{\{[<%-]?(?P<double>(?:(?!\{\{).){1,5000}?)\}\}"
    r"|\{%-?(?P<liquid>(?:(?!\{%).){1,5000}?)%\}"
    r"|<(?P<component>[A-Z][a-z]+\w{0,40}\s[^<>]{1,5000})/>"
    r"|\{(?::\s?[.#\w]|(?<=\)\{)\s?(?:[.#]|[\w-]{1,20}=))[^{}\n]{0,200}\}",  # an image's attributes
    re.S,
)
_NAME = re.compile(r"\s*(/\s*|end)?([\w./-]*)")
_ARGUMENTS = re.compile(r"=|\s+(?:[\w-]+\s?=|https?://)")
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]+)\s?=\s?(?:"([^"]*)"|'([^']*)'|([^\s"']+))""")
_NO_STORY = re.compile(
    r"caption|credit|figure|\bfig\b|image|img|photo|picture|gallery|carousel|slideshow"
    r"|video|audio|embed|youtube|vimeo|tweet|^(?:capture|comment|footnote)$",
    re.I,
)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n|\Z")
# MyST's and Pandoc's fenced figures, and a kramdown paragraph that is classed as a caption.
_FENCED = re.compile(
    r"^(:::+|```+) ?\{?[.#]?(?:figure|fig-|image|caption).*\n(?:(?!\1).*\n){0,40}\1 *$"
    r"|(?:(?<=\n\n)|\A)(?:(?:.+\n){0,5}?.{0,2000}?\{: ?\.[\w-]{0,20}caption[^{}\n]{0,80}\}$"
    r"|\{: ?\.[\w-]{0,20}caption[^{}\n]{0,80}\}(?:\n.+){1,5})",
    re.M,
)


@dataclass
class Shortcode:
    name: str
    arguments: str
    start: int
    end: int
    content: str = ""
    """What a figure encloses. That of other pairs is part of the story."""

    @property
    def attributes(self) -> dict[str, str]:
        return {name: "".join(value) for name, *value in _ATTRIBUTE.findall(self.arguments)}


def replaced(text: str, render: Callable[[Shortcode], str] = lambda _: "") -> tuple[str, int]:
    """The text with each shortcode rendered, by default as nothing, and their number."""
    text, fenced = _FENCED.subn("", text)
    pieces, at = [], 0
    for code in _find(text):
        if code.start >= at:
            pieces += [text[at : code.start], render(code)]
            at = code.end
    return "".join([*pieces, text[at:]]), fenced + len(pieces) // 2


def _find(text: str) -> list[Shortcode]:
    closed = set(re.findall(r"\[/([\w-]+)\\?\]", text.replace("\\_", "_")))
    found: list[Shortcode] = []
    unclosed: dict[str, Shortcode] = {}
    for tag in _TAG.finditer(text):
        inside = tag[tag.lastgroup].replace("\\_", "_") if tag.lastgroup else ""
        head = _NAME.match(inside)
        assert head
        code = Shortcode(head[2], inside[head.end() :].rstrip("\\"), *tag.span())
        if tag["square"]:
            # Reporters write [sic] and [the mayor], and Markdown [a link](...).
            is_link = text.startswith("(", tag.end()) and not code.arguments
            is_inline = re.match(r" \w", text[tag.end() : tag.end() + 2])
            is_known = (
                code.name in closed
                or ("_" in code.name and not is_inline)
                or tag["square"] == "gallery"
            )
            if not _ARGUMENTS.match(code.arguments) and (is_link or code.arguments or not is_known):
                continue
        if not head[1]:
            unclosed[code.name] = code
            found.append(code)
            continue
        opening = unclosed.pop(code.name or next(reversed(unclosed), ""), None)  # or {% end %}
        if opening and (_NO_STORY.search(opening.name) or "src" in opening.attributes):
            opening.content, opening.end = text[opening.end : code.start], code.end
        else:
            found.append(code)
    for code, following in zip(found, [*found[1:], None], strict=False):
        if code.name == "caption" and not code.content and text[code.start] in "\\[":  # cut short
            blank = _BLANK_LINE.search(text, code.end, following.start if following else len(text))
            assert blank
            code.content, code.end = text[code.end : blank.start()], blank.start()
    return found
