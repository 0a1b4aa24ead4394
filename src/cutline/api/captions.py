"""`caption`: one photo and one article."""

from cutline.api.drafting import draft_with
from cutline.api.given_articles import AnyArticle
from cutline.api.given_facts import AnyStyle
from cutline.api.given_photos import AnyPhoto
from cutline.api.inputs import AnyPath
from cutline.api.loaded_model import AnyModel, options_from, turn_with
from cutline.conditions.plugins import Named
from cutline.editorial.draft import Draft


def caption(
    photo: AnyPhoto,
    article: AnyArticle,
    *,
    model: AnyModel | None = None,
    notes: str | None = None,
    style: AnyStyle | None = None,
    position: int = 0,
    explain: bool = False,
    page: AnyPath | None = None,
    prompt: str | None = None,
    selector: Named | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> Draft:
    """Draft a caption.

    `photo` is a path, a PIL image, an image file's bytes or a binary file. `article` is a path,
    the text, a list of paragraphs or a text stream. `model` is a name, or what `load_model` gave.
    `notes` are the photographer's, in place of the photo's description. `style` is ap, plain or a
    file. `position` counts the paragraphs before the photo. `page` is an HTML file for the
    explanation. A local model stays loaded for the next call, until its files or options change.
    """
    turn = turn_with(model, options_from(locals()))
    return draft_with(turn, photo, article, position, explain, page, notes, style)
