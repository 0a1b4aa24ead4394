"""A user's own model, named as `package.module:factory`."""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cutline.support.errors import InputError
from cutline.support.files import digest, file_digest


def find_factory(name: str) -> Callable[..., Any]:
    module_name, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # as `python -m` would, but shadowing nothing
    try:
        module = importlib.import_module(module_name)
    except (ImportError, SyntaxError) as error:
        raise InputError(
            f"{name}: {error}. Run cutline in the folder that holds the module, or install it."
        ) from error
    factory = getattr(module, attribute, None)
    try:
        inspect.signature(factory).bind(vision=True, options={})  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: {module_name} needs a function or class `{attribute}(vision, options)` "
            "that returns the model."
        ) from error
    return factory  # type: ignore[return-value]


def factory_revision(name: str) -> str:
    """A digest of the module's source, or its whole package's, so that an edit retrains."""
    find_factory(name)
    top = sys.modules[name.partition(":")[0].partition(".")[0]]
    folders = [Path(folder) for folder in getattr(top, "__path__", [])]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return digest([file_digest(file) for file in files or [Path(str(top.__file__))]])
