"""A model to keep and call, and how the other functions take it in place of a name."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from os import PathLike, fspath
from threading import Lock
from typing import Any

from PIL import Image

from cutline.api.drafting import draft_with, replies
from cutline.api.given_articles import AnyArticle, read_context
from cutline.api.given_facts import AnyStyle
from cutline.api.given_photos import AnyPhoto, read_photo
from cutline.api.inputs import AnyPath, whole_number, wrong_type
from cutline.conditions.naming import selector_named
from cutline.editorial.draft import Draft
from cutline.models.kept import kept_ready, on_this_thread
from cutline.models.lookup import Options, default_model, make_ready
from cutline.models.model import CutOff, Refusal
from cutline.models.ready_fit import ReadyFit
from cutline.scoring.generations import CUT_OFF, REFUSED
from cutline.support.errors import InputError

PHOTOS_AT_ONCE = 256
"""Decoded and held in memory, however long the list that `generate` is given."""
_TEXT_OPTIONS = ("prompt", "factory", "device")
_MARKED: dict[str | None, type[str]] = {CUT_OFF: CutOff, REFUSED: Refusal}


class LoadedModel:
    """What `load_model` gives. It is a `Captioner`, and threads take turns with its two methods."""

    def __init__(self, source: str, options: Options) -> None:
        self._source, self._ready, self._in_use = source, make_ready(source, options), Lock()
        self.name, self.mask = self._ready.name, self._ready.model.mask

    def __repr__(self) -> str:
        return f"<cutline model {self.name!r}>"

    def __call__(
        self,
        photo: AnyPhoto,
        article: AnyArticle,
        *,
        notes: str | None = None,
        style: AnyStyle | None = None,
        position: int = 0,
        explain: bool = False,
        page: AnyPath | None = None,
    ) -> Draft:
        """Draft a caption, as `cutline.caption` does."""
        turn = turn_with(self, Options())
        return draft_with(turn, photo, article, position, explain, page, notes, style)

    def generate(self, texts: Sequence[str], images: Sequence[AnyPhoto | None]) -> list[str]:
        """One caption for each plain text and its photo, in batches. None stands for no photo."""
        stories = list(map(read_context, _listed("texts", texts)))
        photos = _listed("images", images)
        if len(stories) != len(photos):
            raise InputError(
                f"texts has {len(stories):,} items and images {len(photos):,}. Give an image, or "
                "None, for each text."
            )
        with_photo = [row for row, photo in enumerate(photos) if photo is not None]
        without = [row for row, photo in enumerate(photos) if photo is None]
        if without and self._ready.needs_photo:
            raise InputError(f"{self.name} was trained with photos. Give one for each text.")
        captions, blank = [""] * len(stories), Image.new("RGB", (224, 224), "white")
        with turn_with(self, Options()) as ready:
            blind = replace(ready, wants=replace(ready.wants, photo=False))
            for fit, rows in ((ready, with_photo), (blind, without)):
                for start in range(0, len(rows), PHOTOS_AT_ONCE):
                    some = rows[start : start + PHOTOS_AT_ONCE]
                    pairs = [
                        (stories[row], blank if fit is blind else read_photo(photos[row]))
                        for row in some
                    ]
                    for row, line in zip(some, replies(fit, pairs), strict=True):
                        captions[row] = _MARKED.get(line.problem, str)(line.generation)
        return captions


AnyModel = AnyPath | LoadedModel


def model_name(model: AnyModel) -> str:
    if isinstance(model, LoadedModel):
        return model._source
    if isinstance(model, str | PathLike):
        return fspath(model)
    taken = "its name, folder, URL or module:factory, or what cutline.load_model gave"
    raise wrong_type("The model", model, taken)


def options_from(given: Mapping[str, Any]) -> Options:
    """Those among a function's arguments, with their types checked."""
    chosen: dict[str, Any] = {}
    for name in (field.name for field in fields(Options) if given.get(field.name) is not None):
        if name == "selector":
            chosen[name] = selector_named(given[name])
            continue
        if name in _TEXT_OPTIONS and not isinstance(given[name], str):
            raise wrong_type(name, given[name], "a string")
        chosen[name] = given[name] if name in _TEXT_OPTIONS else whole_number(name, given[name])
    return Options(**chosen)


def ready_from(model: AnyModel, options: Options) -> ReadyFit:
    if not isinstance(model, LoadedModel):
        return make_ready(model_name(model), options)
    for name, value in vars(options).items():
        if value is not None:
            raise InputError(f"{model.name} is already loaded. Give {name} to load_model instead.")
    return on_this_thread(model._ready)


@contextmanager
def turn_with(model: AnyModel | None, options: Options) -> Iterator[ReadyFit]:
    if isinstance(model, LoadedModel):
        with model._in_use:
            yield ready_from(model, options)
    else:
        name = default_model(options.device) if model is None else model_name(model)
        with kept_ready(name, options) as ready:
            yield ready


def _listed(what: str, items: object) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise wrong_type(what, items, "a list, with an item for each caption")
    return list(items)
