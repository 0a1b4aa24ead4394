"""The names and numbers of a caption that its article does not contain."""

import re
import unicodedata
from collections.abc import Iterable

from cutline.annotate.mentions import NUMBER, TOKEN, mentions, sentences
from cutline.annotate.numbers import value_of

IDENTITY_NOTE = (
    "A draft. Identity is unverified: a name from the article may still be the wrong person."
)
_WORD_OR_BREAK = re.compile(rf"{TOKEN.pattern}|[,;:()]")
_COMMON_OPENER = re.compile(r"\w+(s|ing|ed|ly)|(Wom|M)en|Children|People|Police")
"""Such a first word is borne out in lower case, as "Protesters" is; "Trump" is not."""


def unsupported(caption: str, article: str) -> tuple[str, ...]:
    """Errs towards flagging: a name must stand in the article whole, in order and capitalised."""
    caption, article = (unicodedata.normalize("NFC", text) for text in (caption, article))
    stated = [sentence for line in article.splitlines() for sentence in sentences(line)]
    words = "|".join(_spelt(_WORD_OR_BREAK.findall(sentence)) for sentence in stated)
    numbers = {_number(one.text) for one in mentions(article.lower()) if one.label == NUMBER}
    flagged = []
    for sentence in sentences(caption):
        for mention in mentions(sentence):
            forms = [mention.text]
            if not TOKEN.search(sentence, 0, mention.start) and _COMMON_OPENER.fullmatch(forms[0]):
                forms.append(mention.text.lower())
            if mention.label == NUMBER:
                is_stated = _number(mention.text) in numbers
            else:
                is_stated = any(_spelt(TOKEN.findall(form)) in words for form in forms)
            if not is_stated:
                flagged.append(mention.text)
    return tuple(dict.fromkeys(flagged))


def _number(text: str) -> object:
    value = value_of(text.lower())
    return text.lower() if value is None else value


def _spelt(words: Iterable[str]) -> str:
    """Of letter case, only whether a word has a capital is kept."""
    marked = ("^" * (not word.islower()) + word.casefold().replace("’", "'") for word in words)
    return f" {' '.join(marked)} "
