"""One article from one file: a saved web page, Markdown or plain text."""

import io
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import yaml
from markdown_it import MarkdownIt

from cutline.importers import values
from cutline.importers.archives import folders, markup
from cutline.importers.archives.layout import Document, lay_out
from cutline.support.errors import InputError

MAX_FILE_BYTES = 50_000_000  # room for a page saved with its images inside
MARKDOWN_SUFFIXES = frozenset({".md", ".markdown"})
SUFFIXES = folders.PAGE_SUFFIXES | MARKDOWN_SUFFIXES | {".txt", ".text"}
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+) *\n(?=[\w-]+ *[:=])(.*?\n)\1 *$", re.S | re.M)
_PAGE_START = re.compile(r"\s*<(!|\?xml|html|head|body|meta|article|div|h1|p\b)", re.I)
_MARKDOWN_SIGN = re.compile(r"\A\s*(---|\+\+\+)$|^#+ |\]\(\S+\)", re.M)


def read_document(file: Path) -> Document:
    """The headline and paragraphs, without captions. Unknown suffixes are read as plain text."""
    try:
        if folders.is_page(file):
            return lay_out(markup.parse(markup.decode(_content(file))))
        text = read_text(file)
        return _markdown(text) if file.suffix.lower() in MARKDOWN_SUFFIXES else _plain(text)
    except OSError as error:
        raise InputError(
            f"{file}: cannot be read ({error.strerror}). Check the path and its permissions."
        ) from None
    except ValueError as error:
        raise InputError(f"{file}: {error}") from None


def read_stream(stream: io.TextIOBase | TextIO) -> Document:
    """As from a pipe, where no suffix tells a page or Markdown from plain text."""
    try:
        text = stream.read(MAX_FILE_BYTES)
        if _PAGE_START.match(text):
            return lay_out(markup.parse(text))
        return _markdown(text) if _MARKDOWN_SIGN.search(text) else _plain(text)
    except UnicodeError:
        raise InputError("The article is not UTF-8. Give UTF-8 plain text.") from None
    except ValueError as error:
        raise InputError(f"The article: {error}") from None


def read_text(file: Path) -> str:
    """Or ValueError with a remedy."""
    try:
        text = _content(file).decode("utf-8-sig")
    except UnicodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError("the text is not UTF-8. Save it as UTF-8 plain text.")
    return "\n".join(text.splitlines())


def _content(file: Path) -> bytes:
    with file.open("rb") as opened:
        content = opened.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise ValueError(
            f"it is over the limit of {MAX_FILE_BYTES // 10**6} MB. Save the article by itself."
        )
    return content


def _plain(text: str) -> Document:
    if text.startswith("{\\rtf"):
        raise ValueError("it is rich text. Save it as UTF-8 plain text.")
    return Document("", tuple(filter(None, values.article(text))))


def _markdown(text: str) -> Document:
    stated = {}
    if front := _FRONT_MATTER.match(text := text.lstrip("\n")):
        text = text[front.end() :]
        stated = dict(re.findall(r"(?m)^(title|date) *[:=] *(.*(?:\n +.*)*)", front[2]))
    rendered = MarkdownIt().enable("table").render(text)
    document = lay_out(markup.parse(rendered), is_all_article=True)
    return replace(
        document,
        headline=document.headline or _scalar(stated.get("title", "")),
        date=values.day(_scalar(stated.get("date", ""))),
    )


def _scalar(written: str) -> str:
    """Bare text stays as written, since YAML would refuse `Ferry: back` and cut `Ferry #2`."""
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if written.startswith(("'", '"', ">", "|")):
            return values.prose(yaml.safe_load(written))
    return values.prose(written)
