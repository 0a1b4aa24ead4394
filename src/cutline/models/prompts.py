"""What a prompted model is asked."""

ARTICLE = "{article}"
PROMPT = (
    f"Article:\n{ARTICLE}\n\nWrite the one-sentence news caption that this photo would have in "
    "that article. Use only names that the article gives."
)


def checked(prompt: str) -> str:
    if prompt.count(ARTICLE) != 1:
        raise ValueError(f"a prompt must hold {ARTICLE} once, where the article's text goes")
    return prompt


def filled(prompt: str, article: str) -> str:
    """Plain replacement, so that braces in either are only text."""
    return prompt.replace(ARTICLE, article)
