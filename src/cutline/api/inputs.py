"""Paths, numbers and corpora as callers give them."""

import operator
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutline.support.errors import InputError

if TYPE_CHECKING:  # every command has paths, and only some need wait for a corpus's libraries
    from cutline.conditions.source import Subset
    from cutline.corpus.store import Corpus

AnyPath = str | PathLike[str]


def wrong_type(what: str, value: object, taken: str) -> InputError:
    kind = "None" if value is None else f"of type {type(value).__name__}"
    return InputError(f"{what} is {kind}. Give {taken}.")


def as_path(path: AnyPath, what: str = "A file or folder") -> Path:
    try:
        return Path(path).expanduser()
    except TypeError:
        raise wrong_type(what, path, "its path, as a str or a pathlib.Path") from None
    except RuntimeError:  # ~name is nobody's home, and so is left as it is by a shell too
        return Path(path)


def is_file(path: AnyPath) -> bool:
    """False too for a string that no system would take as a path."""
    try:
        return as_path(path).is_file()
    except (OSError, ValueError):
        return False


def whole_number(what: str, value: Any) -> int:
    """NumPy's too, as a data frame gives them."""
    try:
        return operator.index(value)
    except TypeError:
        raise wrong_type(what, value, "a whole number") from None


def shortened(text: str, most: int = 200) -> str:
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-most // 2 :]}"


def open_source(
    corpus: AnyPath, images: AnyPath | None, *, needs_captions: bool = True
) -> "Corpus":
    from cutline.importers.importing import open_corpus

    folder = as_path(images, "images") if images else None
    return open_corpus(as_path(corpus, "The corpus"), images=folder, needs_captions=needs_captions)


def open_subset(
    corpus: AnyPath, images: AnyPath | None, limit: int | None, splits: Iterable[str]
) -> "Subset":
    """The photos that a job will use. None of `splits` may be empty."""
    from cutline.conditions.source import Subset

    subset = Subset(open_source(corpus, images), limit)
    subset.require(splits)
    return subset
