"""An article as a caller gives it: a file, a stream, its text or its paragraphs."""

import io
import os
import re
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from typing import TextIO

from cutline.api.inputs import AnyPath, as_path, is_file, shortened, whole_number, wrong_type
from cutline.corpus.records import MAX_ARTICLE_CHARACTERS
from cutline.corpus.sample import Sample
from cutline.importers import values
from cutline.importers.archives import documents
from cutline.importers.stories.reading import Reading
from cutline.support.errors import InputError
from cutline.support.progress import notice

AnyArticle = AnyPath | Sequence[str] | TextIO
LONGEST_NAME = 255
FEWEST_WORDS = 12
"""Of a line that does not end as a sentence does."""
_TAKEN = "a path, its text, a list of its paragraphs, or a file opened as text"
_PATH_START = re.compile(r"(~\w*|\.\.?|[A-Za-z]:)?[/\\]|\w+://\S+$")
_SUFFIX = re.compile(r"\S\.[A-Za-z]\w{0,7}$")
_SENTENCE_END = re.compile(r"(\s.*[.!?…>}]|[。！？।؟])[\"'”’»」)\]]*$")


def names_a_file(article: object) -> bool:
    return isinstance(article, PathLike) or (isinstance(article, str) and is_file(article))


def read_article(article: AnyArticle, position: int) -> Sample:
    position = whole_number("position", position)
    name = str(article) if names_a_file(article) else "The article"
    document = _read(article)
    if not any(document.paragraphs):
        raise InputError(f"{name} holds no text. Give the story that the photo runs with.")
    if not 0 <= position <= len(document.paragraphs):
        raise InputError(f"--position is {position}. Give 0 to {len(document.paragraphs)}.")
    for remark, count in Counter(document.left_out).items():
        notice(f"{remark}: {count:,}.")
    before = sum(map(bool, document.paragraphs[:position]))  # a list may hold empty ones
    return _story(name, document.headline, document.paragraphs, before)


def read_context(text: str) -> Sample:
    """As a `Captioner` is given it: a paragraph a line, and a blank line after any headline.

    Nothing in it is taken for markup or for a path.
    """
    if not isinstance(text, str):
        raise wrong_type("A text", text, "a string")
    first, _, rest = text.strip().partition("\n\n")
    is_headline = rest and "\n" not in first and not first.rstrip("\"'”’)").endswith(".")
    headline, body = (first, rest) if is_headline else ("", text)
    return _story("A text", headline, [line.strip() for line in body.split("\n")], 0)


def _story(name: str, headline: str, paragraphs: Sequence[str], position: int) -> Sample:
    if sum(map(len, paragraphs)) > MAX_ARTICLE_CHARACTERS:
        raise InputError(f"{name} is over {MAX_ARTICLE_CHARACTERS:,} characters. Shorten it.")
    return Sample(
        id="",
        article_id="",
        split="test",
        caption="",
        paragraphs=tuple(filter(None, paragraphs)),
        headline=headline,
        image_position=position,
    )


def _read(article: AnyArticle) -> Reading:
    if isinstance(article, str) and not is_file(article):
        if article.strip() and not _is_a_story(article.strip()):
            raise InputError(
                f"{shortened(article)}: there is no such file. Check the path. In Python, a text "
                "that could be a file's name goes in a list: [text]."
            )
        return documents.read_stream(io.StringIO(article))
    if isinstance(article, str | PathLike):
        return documents.read_document(as_path(article))
    if isinstance(article, list | tuple):
        for number, paragraph in enumerate(article, 1):
            if not isinstance(paragraph, str):
                raise wrong_type(f"Paragraph {number} of the article", paragraph, "a string")
        try:
            return Reading("", tuple(values.article(list(article))))
        except ValueError as error:
            raise InputError(f"The article: {error}") from None
    if hasattr(article, "read") and hasattr(article, "encoding"):
        return documents.read_stream(article)  # type: ignore[arg-type]
    raise wrong_type("The article", article, _TAKEN)


def _is_a_story(text: str) -> bool:
    """Errs towards no: a mistyped path must never be captioned."""
    if "\n" in text:
        return True
    is_long = len(text) > LONGEST_NAME
    if _PATH_START.match(text) or os.path.isdir(os.path.dirname(text)):  # noqa: PTH112, PTH120
        return False
    if _SUFFIX.search(text[-20:]):  # a story may end in a web address
        return is_long and "." + text.rpartition(".")[2].lower() not in documents.SUFFIXES
    return is_long or len(text.split()) >= FEWEST_WORDS or bool(_SENTENCE_END.search(text))
