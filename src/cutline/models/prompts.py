"""What a prompted model is asked, with a user's text never read as special tokens."""

import re
from collections.abc import Callable
from typing import Any

from cutline.conditions.sample import ConditionedSample

# What a prompted model is asked.

ARTICLE = "{article}"
PROMPT = (
    f"Article:\n{ARTICLE}\n\nWrite the one-sentence news caption that this photo would have in "
    "that article. Use only names that the article gives."
)


def checked(prompt: str) -> str:
    if prompt.count(ARTICLE) != 1:
        raise ValueError(f"a prompt must hold {ARTICLE} once, where the article's text goes")
    return prompt


def asked(prompt: str, sample: ConditionedSample) -> str:
    """Plain replacement, so that braces in either are only text."""
    return sample._question or prompt.replace(ARTICLE, sample.text)


# Keeping a user's text from being read as a tokenizer's special tokens.

WORD_JOINER = "\u2060"


def defuser(tokenizer: Any) -> Callable[[str], str]:
    """A function that splits `<image>` and its kin with an invisible character."""
    added = tokenizer.added_tokens_decoder.values()
    names = [str(token) for token in added if token.special or str(token).startswith("<")]
    pattern = re.compile("|".join(map(re.escape, names)) or "(?!)")
    return lambda text: pattern.sub(lambda m: m[0][0] + WORD_JOINER + m[0][1:], text)
