"""What a prompted model is asked."""

from cutline.conditions.sample import ConditionedSample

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
