"""`caption`: one photo and one article."""

import io
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from PIL import Image

from cutline.api.inputs import AnyPath, as_path
from cutline.captioning.asking import Asker
from cutline.captioning.journal import Journal
from cutline.captioning.loop import Task, caption_all
from cutline.conditions.conditioned import Photo
from cutline.conditions.context import whole_article
from cutline.conditions.registry import condition_named
from cutline.conditions.source import Subset
from cutline.conditions.view import View
from cutline.corpus.lone import LoneCorpus
from cutline.corpus.photos import pixel_limit, prepare
from cutline.corpus.records import MAX_ARTICLE_CHARACTERS, UnusableImage
from cutline.corpus.sample import Sample
from cutline.editorial.draft import Draft
from cutline.editorial.flags import unsupported
from cutline.explain import effects
from cutline.importers.archives import documents
from cutline.importers.archives.metadata import Describer
from cutline.models.kept import kept_ready
from cutline.models.lookup import Options, default_model
from cutline.models.ready_fit import ReadyFit
from cutline.scoring.generations import CUT_OFF, EMPTY, REFUSED
from cutline.support import ranks
from cutline.support.calling import passed_on
from cutline.support.errors import CutlineError, InputError, described
from cutline.support.files import write_text
from cutline.support.progress import notice

SHORTER_SIDE = 768


def caption(
    photo: AnyPath,
    article: AnyPath | TextIO,
    *,
    model: AnyPath | None = None,
    position: int = 0,
    explain: bool = False,
    page: AnyPath | None = None,
    prompt: str | None = None,
    context_tokens: int | None = None,
    max_tokens: int | None = None,
    factory: str | None = None,
    device: str | None = None,
) -> Draft:
    """Draft a caption. `article` is a file, or an open text stream such as `io.StringIO(text)`.

    `position` counts the paragraphs before the photo. `page` is an HTML file for the explanation.
    A local model stays loaded for the next call, until its files or the options change.
    """
    if page is not None and as_path(page).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--page is {page}. Give a file that ends in .html.")
    image, story = _read_photo(as_path(photo)), _read_article(article, position)
    if page and as_path(page).resolve() == as_path(str(article)).resolve():
        raise InputError(f"--page is the article, {page}. Give another file.")
    options = passed_on(Options, locals())
    with kept_ready(default_model(device) if model is None else str(model), options) as ready:
        draft = _draft(ready, story, image, explains=explain or page is not None)
    if page is not None:
        from cutline.report.explanation import render_explanation

        write_text(as_path(page), render_explanation(draft, image))
    return draft


def _draft(ready: ReadyFit, story: Sample, image: Image.Image, explains: bool) -> Draft:
    if explains and not (ready.model.can_score and ready.wants.photo):
        raise InputError(
            f"{ready.name} cannot be explained: that takes a model that sees the photo and gives "
            "log-probabilities. Name another with --model, or drop --explain and --page."
        )
    view, asker = _shown(story, image, ready), Asker(ready, Journal())
    with ranks.alone():
        [lines] = caption_all([Task(asker, view)], label="")
        cause = asker.first_error() or "its reply was empty"
    if not lines or lines[0].problem == EMPTY:
        raise CutlineError(f"{ready.name} wrote no caption ({cause}). Try another model.")
    [reply], [sample] = lines, view.batch([0])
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


def _shown(story: Sample, image: Image.Image, fit: ReadyFit) -> View:
    if fit.wants.template:
        raise InputError(f"{fit.name} is told the true caption's template. Name another model.")
    if condition_named(fit.condition).changes == "pairing":
        notice("With one photo there is no other to swap it for, so the model is shown this one.")
        fit = replace(fit, condition="original")
    corpus = LoneCorpus(replace(story, image_hash=Photo.of(image).key), image)
    return fit.view(fit.reader(Subset(corpus)))


def _read_photo(path: Path) -> Image.Image:
    if not path.is_file():
        raise InputError(f"{path}: there is no such photo. Check the path.")
    try:
        with pixel_limit():
            photo = prepare(path, SHORTER_SIDE, Describer().orientation(path))
            return Image.open(io.BytesIO(photo.encoded)).convert("RGB")
    except UnusableImage as problem:
        remedy = "Export it as JPEG or PNG, at under 200 megapixels."
        raise InputError(f"{path}: {problem.reason}. {remedy}") from None


def _read_article(article: AnyPath | TextIO, position: int) -> Sample:
    if isinstance(article, io.TextIOBase | TextIO):
        name, document = "The article", documents.read_stream(article)
    else:
        name, document = str(article), documents.read_document(as_path(article))
    if not document.paragraphs:
        raise InputError(f"{name} holds no text. Give the story that the photo runs with.")
    if sum(map(len, document.paragraphs)) > MAX_ARTICLE_CHARACTERS:
        raise InputError(f"{name} is over {MAX_ARTICLE_CHARACTERS:,} characters. Shorten it.")
    if not 0 <= position <= len(document.paragraphs):
        raise InputError(f"--position is {position}. Give 0 to {len(document.paragraphs)}.")
    for remark, count in Counter(document.left_out).items():
        notice(f"{remark}: {count:,}.")
    return Sample(
        id="",
        article_id="",
        split="test",
        caption="",
        paragraphs=document.paragraphs,
        headline=document.headline,
        image_position=position,
    )
