"""A story's body as a content system stores it: HTML with no page around it."""


def html_paragraphs(text: str) -> list[str]:
    """Without scripts, figures and captions. Or ValueError with a remedy."""
    # Imported on use: they load lxml, and themselves read values as tables do.
    from cutline.importers.archives import figures, markup

    root = markup.parse(text)
    flow = markup.blocks(root, figures.take_figures(root))
    return [block.text for block in flow if isinstance(block, markup.Block)]
