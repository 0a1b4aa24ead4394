"""Keeping a user's text from being read as a tokenizer's special tokens."""

import re
from collections.abc import Callable
from typing import Any

WORD_JOINER = "\u2060"


def defuser(tokenizer: Any) -> Callable[[str], str]:
    """A function that splits `<image>` and its kin with an invisible character."""
    added = tokenizer.added_tokens_decoder.values()
    names = [str(token) for token in added if token.special or str(token).startswith("<")]
    pattern = re.compile("|".join(map(re.escape, names)) or "(?!)")
    return lambda text: pattern.sub(lambda m: m[0][0] + WORD_JOINER + m[0][1:], text)
