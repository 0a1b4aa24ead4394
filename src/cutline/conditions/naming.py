"""From what a user names to conditions and selectors, with plug-ins registered as built-in ones."""

import operator
import reprlib
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from random import Random
from typing import Any

from PIL import Image

from cutline.conditions.conditioned import IS_CROPPED
from cutline.conditions.context import SELECTORS, Context, Reading, Selector, joined, known_selector
from cutline.conditions.plugins import Named, Plugin, find_plugin, is_plugin
from cutline.conditions.registry import CONDITIONS, Condition, Given, built_in_conditions
from cutline.conditions.selectors import fitting
from cutline.support.errors import InputError

RESERVED = ("none", "repeat")
"""They stand where a condition's name does: for no photo, and for the noise floor."""


def conditions_named(
    names: Iterable[Named], beside: Iterable[Condition] = ()
) -> dict[Named, Condition]:
    """Those of one run, which knows nothing of an earlier run's plug-ins.

    Plug-ins go to the end of `CONDITIONS` in the order named, each under its function's name.
    """
    names, known = list(dict.fromkeys(names)), built_in_conditions()
    found = {named: _condition(named) for named in names if is_plugin(named)}
    plugins: dict[str, Condition] = {}
    for one in (*beside, *found.values()):
        spelt = one.name.lower()  # it goes into file names
        if spelt in (*known, *RESERVED):
            raise InputError(f"{one.source}: cutline has its own {spelt!r}. Rename the function.")
        if (other := plugins.setdefault(spelt, one)).plugins != one.plugins:
            raise InputError(
                f"{other.source} and {one.source} would both be called {spelt!r}. Rename one."
            )
    known |= {one.name: one for one in plugins.values()}
    for name in names:
        if name not in found and name not in known:
            raise InputError(
                f"Unknown condition {name!r}. Choose from: {', '.join(known)}, or name your own "
                "as module:function."
            )
    for one in plugins.values():
        CONDITIONS.pop(one.name, None)
        CONDITIONS[one.name] = one
    return {named: found.get(named) or known[str(named)] for named in names}


def selector_named(named: Named) -> str:
    """Its name in `SELECTORS`, which for a plug-in is `module:function`."""
    if not is_plugin(named):
        try:
            return known_selector(str(named))
        except ValueError as error:
            raise InputError(f"Unknown selector {named!r}: {error}.") from None
    plugin = find_plugin(named, "context_selector")
    SELECTORS[plugin.source] = Selector(partial(_selected, plugin), True, plugin.revision)
    return plugin.source


def _condition(named: Named) -> Condition:
    plugin = find_plugin(named, "photo_condition", "text_condition")
    is_of_photo, words = plugin.kind == "photo_condition", plugin.name.replace("_", " ").strip()
    return Condition(
        name=plugin.name,
        changes="photo" if is_of_photo else "text",
        apply=partial(_changed_photo if is_of_photo else _changed_text, plugin),
        label=words,
        phrase=f"under {words}",
        needs=("photo", "seed") if is_of_photo else ("seed",),
        is_built_in=False,
        source=plugin.source,
        revision=plugin.revision,
    )


def _changed_photo(plugin: Plugin, image: Image.Image, given: Given) -> Image.Image:
    result = plugin.call(given.id, image.copy(), Random(given.seed))
    if not isinstance(result, Image.Image):
        raise plugin.blamed(given.id, _returned(result), "Return a PIL image")
    if not all(result.size):
        raise plugin.blamed(given.id, "returned an image with no pixels", "Return a larger one")
    try:
        changed = result.convert("RGB")
    except (OSError, ValueError) as error:  # closed, or of a file that is cut short
        raise plugin.blamed(given.id, f"returned a bad image ({error})", "Correct it") from error
    changed.info = {IS_CROPPED: image.info.get(IS_CROPPED)}
    return changed


def _changed_text(plugin: Plugin, text: str, given: Given) -> str:
    result = plugin.call(given.id, text, Random(given.seed))
    if not isinstance(result, str):
        raise plugin.blamed(given.id, _returned(result), "Return a string")
    return result.encode(errors="replace").decode()


def _selected(plugin: Plugin, reading: Reading) -> Context:
    sample, count = reading.sample, len(reading.sample.paragraphs)
    image = reading.photo.load().copy() if reading.photo else None
    remedy = "Correct it" + ", minding that a text-only model's image is None" * (image is None)
    position = min(sample.image_position, count)
    result = plugin.call(sample.id, list(sample.paragraphs), position, image, remedy=remedy)
    if (indices := _indices(result)) is None:
        raise plugin.blamed(sample.id, _returned(result), "Return a list of paragraphs' indices")
    for index in indices:
        if not 0 <= index < count:
            fault = f"returned the index {index}, and its article has {count} paragraphs"
            raise plugin.blamed(sample.id, fault, "Return indices in range(len(paragraphs))")
    texts = [sample.headline, *(sample.paragraphs[index] for index in indices)]
    context = joined((text, "\n") for text in texts)
    if not reading.must_fit:
        return context
    text = fitting(context.text, reading.budget, reading.count_tokens, from_end=False)
    return Context(text, tuple(section for section in context.sections if section[0] < len(text)))


def _indices(result: Any) -> list[int] | None:
    with suppress(TypeError):
        listed = sorted(result) if isinstance(result, set | frozenset) else list(result)
        if not (isinstance(result, str | bytes) or any(isinstance(n, bool) for n in listed)):
            return list(dict.fromkeys(map(operator.index, listed)))
    return None


def _returned(result: object) -> str:
    shown = " ".join(reprlib.repr(result).split())
    return "returned None" if result is None else f"returned the {type(result).__name__} {shown}"
