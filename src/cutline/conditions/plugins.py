"""A user's own conditions and selectors: the decorators, and registering what they marked."""

import inspect
import operator
import reprlib
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, wraps
from pathlib import Path
from random import Random
from typing import Any, TypeVar, cast

from PIL import Image

from cutline.conditions.registry import CONDITIONS, Condition, Given, built_in_conditions
from cutline.conditions.sample import IS_CROPPED
from cutline.conditions.selectors import (
    SELECTORS,
    Context,
    Reading,
    Selector,
    fitting,
    joined,
    known_selector,
)
from cutline.core.code_revision import constants, live_revision, source_revision
from cutline.core.errors import InputError, described
from cutline.core.files import digest, file_digest
from cutline.core.user_code import imported, names_code

# The decorators for a user's own conditions and selectors, and finding what they marked.

Named = str | Callable[..., Any]
"""A built-in name, `module:function`, or a decorated function."""
OfPhoto = TypeVar("OfPhoto", bound=Callable[[Image.Image, Random], Image.Image])
OfText = TypeVar("OfText", bound=Callable[[str, Random], str])
OfArticle = TypeVar("OfArticle", bound=Callable[[Sequence[str], int, Any], Iterable[int]])

PARAMETERS = {
    "photo_condition": ("image", "rng"),
    "text_condition": ("text", "rng"),
    "context_selector": ("paragraphs", "position", "image"),
}
_MARK = "_cutline_mark"


def photo_condition(function: OfPhoto) -> OfPhoto:
    """Mark `function(image, rng)`, from a PIL image to a PIL image, as a condition.

    `rng` is a `random.Random` seeded by the sample's id.
    """
    return cast(OfPhoto, _marked(function, "photo_condition"))


def text_condition(function: OfText) -> OfText:
    """Mark `function(text, rng)`, from the selected context to a string, as a condition.

    `rng` is a `random.Random` seeded by the sample's id.
    """
    return cast(OfText, _marked(function, "text_condition"))


def context_selector(function: OfArticle) -> OfArticle:
    """Mark `function(paragraphs, position, image)`, to the indices of the paragraphs to read.

    `position` paragraphs come before the photo. `image` is None for a model that is shown none.
    """
    return cast(OfArticle, _marked(function, "context_selector"))


@dataclass
class _Mark:
    kind: str
    function: Callable[..., Any]
    file: tuple[Path, str] | None
    """Where it was written, and that file's digest at the time."""
    revisions: tuple[str, str] | None = None
    """Of its source, and of that with its constants, as they were when it was first named."""


def _marked(function: Callable[..., Any], kind: str) -> Callable[..., Any]:
    @wraps(function)
    def marked(*arguments: Any, **options: Any) -> Any:
        return function(*arguments, **options)

    file = Path(getattr(function, "__globals__", {}).get("__file__") or "").absolute()
    written = (file, file_digest(file)) if file.is_file() else None
    setattr(marked, _MARK, _Mark(kind, function, written))
    return marked


@dataclass(frozen=True)
class Plugin:
    source: str
    """`module:function`."""
    kind: str
    revision: str
    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.source.partition(":")[2]

    def call(self, id: str, *arguments: Any, remedy: str = "Correct it") -> Any:
        try:
            result = self.function(*arguments)
            return list(result) if isinstance(result, Iterator) else result
        except Exception as error:  # anybody's function may raise anything
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename != __file__
            ]
            place = (
                f" at {Path(frames[0].filename).name}, line {frames[0].lineno}" if frames else ""
            )
            raise self.blamed(id, f"raised {described(error)}{place}", remedy) from error

    def blamed(self, id: str, fault: str, remedy: str) -> InputError:
        sample = f"the sample {id!r}" if id else "this photo"
        return InputError(f"{self.source}, on {sample}, {fault}. {remedy}.")


def is_plugin(named: Named) -> bool:
    return not isinstance(named, str) or names_code(named)


def find_plugin(named: Named, *kinds: str) -> Plugin:
    """It imports the module, so `named` must come from the user and never from a checkpoint."""
    if isinstance(named, str):
        source, found = named, imported(named)
    else:
        name = getattr(named, "__name__", type(named).__name__)
        source, found = f"{getattr(named, '__module__', '')}:{name}", named
    module, _, name = source.partition(":")
    if found is None:
        raise InputError(f"{source}: {module} has nothing called {name}. Check the spelling.")
    mark = getattr(found, _MARK, None)
    if not isinstance(mark, _Mark) or mark.kind not in kinds:
        wanted = " or ".join(f"@cutline.{kind}" for kind in kinds)
        what = f"is a {mark.kind.replace('_', ' ')}" if isinstance(mark, _Mark) else "is no plug-in"
        raise InputError(f"{source} {what}. Give a function that is under {wanted}.")
    if not name.isidentifier():
        raise InputError(f"{source} has no name for the tables. Write it with `def`.")
    try:
        inspect.signature(mark.function).bind(*(parameters := PARAMETERS[mark.kind]))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{source} takes the wrong arguments. Write `def {name}({', '.join(parameters)})`."
        ) from error
    return Plugin(source, mark.kind, _revision(module, name, found, mark), found)


def _revision(module: str, name: str, found: object, mark: _Mark) -> str:
    is_top_level = getattr(sys.modules.get(module), name, None) is found
    if not (is_top_level and (source := source_revision(module, name))):
        return live_revision(mark.function)
    if mark.revisions is None and not (mark.file and file_digest(mark.file[0]) != mark.file[1]):
        mark.revisions = source, digest(mark.kind, source, constants(module, name))
    if mark.revisions is None or mark.revisions[0] != source:
        raise InputError(f"{module}:{name} was edited after it was imported. Restart Python.")
    return mark.revisions[1]


# From what a user names to conditions and selectors, with plug-ins registered as built-in ones.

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


def condition_named(name: str) -> Condition:
    """A plug-in, named as `module:function`, is then in `CONDITIONS` under its function's name."""

    return CONDITIONS.get(name) or conditions_named([name])[name]
