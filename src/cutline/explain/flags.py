"""The names and numbers of a caption that its article does not contain."""

import unicodedata

from cutline.annotate.mentions import NAME, NUMBER_WORDS, TOKEN, mentions, sentences

IDENTITY_NOTE = (
    "A draft. Identity is unverified: a name from the article may still be the wrong person."
)


def unsupported(caption: str, article: str) -> tuple[str, ...]:
    """Errs towards flagging: a name must stand in the article whole, in order and capitalised."""
    caption, article = (unicodedata.normalize("NFC", text) for text in (caption, article))
    words = TOKEN.findall(article)
    any_case, with_capitals = (f" {' '.join(map(form, words))} " for form in (_plain, _marked))
    flagged = []
    for sentence in sentences(caption):
        for mention in mentions(sentence):
            # "Protesters" is borne out by "protesters", but "with Bush" is not by "bush".
            is_first_word = len(TOKEN.findall(sentence, 0, mention.end)) == 1
            is_name = mention.label == NAME and not is_first_word
            form, text = (_marked, with_capitals) if is_name else (_plain, any_case)
            if f" {' '.join(map(form, TOKEN.findall(mention.text)))} " not in text:
                flagged.append(mention.text)
    return tuple(dict.fromkeys(flagged))


def _plain(word: str) -> str:
    word = word.casefold().replace("’", "'").replace(",", "")
    return NUMBER_WORDS.get(word, word)


def _marked(word: str) -> str:
    return "^" * (not word.islower()) + _plain(word)
