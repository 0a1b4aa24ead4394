"""What a prompted model is asked."""

import re
from collections.abc import Callable
from typing import Any

from cutline.conditions.sample import ConditionedSample

ARTICLE = "{article}"
PROMPT = (
    f"Article:\n{ARTICLE}\n\nWrite the one-sentence news caption that this photo would have in "
    "that article. Use only names that the article gives."
)
WORD_JOINER = "\u2060"


def checked(prompt: str) -> str:
    if prompt.count(ARTICLE) != 1:
        raise ValueError(f"a prompt must hold {ARTICLE} once, where the article's text goes")
    return prompt


def asked(prompt: str, sample: ConditionedSample) -> str:
    """Plain replacement, so that braces in either are only text."""
    return sample._question or prompt.replace(ARTICLE, sample.text)


def special_token_escaper(tokenizer: Any) -> Callable[[str], str]:
    """It splits `<image>` and its kin invisibly, so that a user's text holds no special token."""
    added = tokenizer.added_tokens_decoder.values()
    names = [str(token) for token in added if token.special or str(token).startswith("<")]
    pattern = re.compile("|".join(map(re.escape, names)) or "(?!)")
    return lambda text: pattern.sub(lambda m: m[0][0] + WORD_JOINER + m[0][1:], text)
