"""Asking a ready model about photos that belong to no corpus."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from PIL import Image

from cutline.api.given_articles import AnyArticle, names_a_file, read_article
from cutline.api.given_photos import AnyPhoto, read_photo
from cutline.api.inputs import AnyPath, as_path
from cutline.captioning.asking import Asker
from cutline.captioning.journal import Journal
from cutline.captioning.loop import Task, caption_all
from cutline.conditions.conditioned import IS_CROPPED, Photo
from cutline.conditions.context import whole_article
from cutline.conditions.registry import condition_named
from cutline.conditions.source import Subset
from cutline.conditions.view import View
from cutline.corpus.sample import Sample
from cutline.corpus.unstored import UnstoredCorpus
from cutline.editorial.draft import Draft
from cutline.editorial.flags import unsupported
from cutline.explain import effects
from cutline.models.ready_fit import ReadyFit
from cutline.scoring.generations import CUT_OFF, EMPTY, REFUSED, Generation
from cutline.support import ranks
from cutline.support.errors import CutlineError, InputError, described
from cutline.support.files import write_text
from cutline.support.progress import notice

Pairs = Sequence[tuple[Sample, Image.Image]]


def draft_with(
    model: AbstractContextManager[ReadyFit],
    photo: AnyPhoto,
    article: AnyArticle,
    position: int,
    explain: bool,
    page: AnyPath | None,
) -> Draft:
    """`model` is entered, which may load it, only once the rest is known to be good."""
    file = None if page is None else as_path(page, "page")
    if file and file.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--page is {page}. Give a file that ends in .html.")
    image, story = read_photo(photo), read_article(article, position)
    if file and names_a_file(article) and file.resolve() == as_path(str(article)).resolve():
        raise InputError(f"--page is the article, {page}. Give another file.")
    with model as ready:
        draft = _draft(ready, story, image, explains=explain or page is not None)
    if file:
        from cutline.report.explanation import render_explanation

        write_text(file, render_explanation(draft, image))
    return draft


def replies(ready: ReadyFit, pairs: Pairs) -> list[Generation]:
    """One for each pair, in batches of the model's own size."""
    return _asked(ready, _shown(pairs, ready))


def _asked(ready: ReadyFit, view: View) -> list[Generation]:
    asker = Asker(ready, Journal())
    with ranks.alone():
        [lines] = caption_all([Task(asker, view)], label="")
        if failed := len(view) - len(lines):
            which = f" for {failed:,} of {len(view):,} photos" * (len(view) > 1)
            raise CutlineError(
                f"{ready.name} wrote no caption{which} ({asker.first_error()}). Try another model."
            )
    return lines


def _draft(ready: ReadyFit, story: Sample, image: Image.Image, explains: bool) -> Draft:
    if explains and not (ready.model.can_score and ready.wants.photo):
        raise InputError(
            f"{ready.name} cannot be explained: that takes a model that sees the photo and gives "
            "log-probabilities. Name another with --model, or drop --explain and --page."
        )
    view = _shown([(story, image)], ready)
    [reply], [sample] = _asked(ready, view), view.batch([0])
    if reply.problem == EMPTY:
        raise CutlineError(
            f"{ready.name} wrote no caption (its reply was empty). Try another model."
        )
    if reply.problem == REFUSED:
        raise CutlineError(f"{ready.name} refused: “{reply.generation}” Try another model.")
    if not reply.generation:
        raise CutlineError(f"{ready.name} was cut off while still thinking. Raise --max-tokens.")
    draft = Draft(
        caption=reply.generation,
        model=ready.name,
        flags=unsupported(reply.generation, whole_article(story).text),
        is_cut_off=reply.problem == CUT_OFF,
    )
    if explains and sample._photo:
        written = replace(sample, caption=reply.generation)
        try:
            words, entities = effects.explain(ready.model, written, sample._photo, ready.batch_size)
        except Exception as error:  # anybody's model may raise anything
            raise CutlineError(
                f"{ready.name} could not score its caption ({described(error)}). "
                "Drop --explain and --page."
            ) from error
        draft = replace(draft, words=words, entities=entities)
    return draft


def _shown(pairs: Pairs, fit: ReadyFit) -> View:
    if fit.wants.template:
        raise InputError(f"{fit.name} is told the true caption's template. Name another model.")
    if condition_named(fit.condition).changes == "pairing":
        notice("With one photo there is no other to swap it for, so the model is shown this one.")
        fit = replace(fit, condition="original")
    corpus = UnstoredCorpus(
        [(_numbered(number, story, image), image) for number, (story, image) in enumerate(pairs)]
    )
    return fit.view(fit.reader(Subset(corpus)))


def _numbered(number: int, story: Sample, image: Image.Image) -> Sample:
    return replace(
        story,
        id=str(number or ""),  # an id seeds masks and covers, and a lone photo's is empty
        image_hash=Photo.of(image).key,
        image_is_cropped=bool(image.info.get(IS_CROPPED)),
    )
