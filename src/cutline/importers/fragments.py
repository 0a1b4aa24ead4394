"""A story's body as a content system stores it: HTML with no page around it."""

import re
from html import escape

from cutline.importers.stories import shortcodes

_LOOSE_BREAK = re.compile(r"(<p[\s>](?:(?!<p[\s>]).)*?</p>)|\n[^\S\n]*\n", re.I | re.S)
_IMAGE = re.compile(r"<img\b[^<>]*>", re.I)
_TAG = re.compile(r"</?(?:p|br|div|img|figure|a|em|strong|h[1-6]|li)(?:\s[^<>]*|/)?>", re.I)


def is_html(text: str) -> bool:
    return bool(_TAG.search(text))


def html_paragraphs(text: str) -> list[str]:
    """Without scripts, shortcodes, figures and captions. Or ValueError with a remedy."""
    # Imported on use: they load lxml, and themselves read values as tables do.
    from cutline.importers.archives import figures, markup

    root = markup.parse(with_breaks(shortcodes.replaced(text)[0]))
    flow = markup.blocks(root, figures.take_figures(root))
    return [block.text for block in flow if isinstance(block, markup.Block)]


def with_breaks(text: str) -> str:
    """WordPress and Drupal store no <p>, and make paragraphs of blank lines when they publish."""
    return _LOOSE_BREAK.sub(lambda found: found[1] or "<br><br>", text)


def as_figure(code: shortcodes.Shortcode) -> str:
    """The HTML of a shortcode that shows an image, and nothing for any other."""
    stated = code.attributes
    if images := _IMAGE.findall(code.content):
        caption = stated.get("caption") or shortcodes.replaced(_IMAGE.sub("", code.content))[0]
        # Of several images, none is known to be the one that the words describe.
        return figure(images[0], caption) if len(images) == 1 else figure("".join(images), "")
    if "src" in stated and "caption" in stated:
        return figure(f'<img src="{escape(stated["src"])}">', stated["caption"])
    return ""


def figure(image: str, caption: str) -> str:
    return f"<figure>{image}<figcaption>{' '.join(caption.split())}</figcaption></figure>"
