"""The decorators for a user's own conditions and selectors, and finding what they marked."""

import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from random import Random
from typing import Any, TypeVar, cast

from PIL import Image

from cutline.support.code_revision import constants, live_revision, source_revision
from cutline.support.errors import InputError, described
from cutline.support.files import digest, file_digest
from cutline.support.user_code import imported, names_code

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
