"""A user's own model, named as `package.module:factory`."""

import ast
import inspect
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from cutline.core.errors import InputError
from cutline.core.files import digest, file_digest
from cutline.core.user_code import CODE_NAME, imported

FACTORY_NAME = CODE_NAME
_revision_when_imported: WeakKeyDictionary[ModuleType, str] = WeakKeyDictionary()


def find_factory(name: str, *, is_trainable: bool = True) -> Callable[..., Any]:
    factory, (module_name, _, attribute) = imported(name), name.partition(":")
    arguments = {"vision": True, "options": {}} if is_trainable else {}
    try:
        inspect.signature(factory).bind(**arguments)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"{name}: {module_name} needs a function or class "
            f"`{attribute}({', '.join(arguments)})` "
            "that returns the model."
        ) from error
    return factory


def factory_revision(name: str) -> str:
    """A digest of the model's source, so that an edit retrains it."""
    imported(name)
    top = sys.modules[name.partition(":")[0].partition(".")[0]]
    places = list(getattr(top, "__path__", [])) or [getattr(top, "__file__", None)]
    if places[0] is None:
        raise InputError(f"{name} has no source file to track. Move it into a module.")
    revision = digest(sorted(map(file_digest, _sources(Path(places[0])))))
    if _revision_when_imported.setdefault(top, revision) != revision:
        raise InputError(f"{name} was edited after it was imported. Restart Python.")
    return revision


def _sources(start: Path) -> set[Path]:
    """A module or package, and whatever it imports from beside itself, unless it is installed."""
    is_installed = start.is_relative_to(sysconfig.get_path("purelib"))
    found: set[Path] = set()
    waiting = [start]
    while waiting:
        place = waiting.pop()
        files = set(place.rglob("*.py") if place.is_dir() else [place]) - found
        found |= files
        for module in () if is_installed else {m for file in files for m in _imports(file)}:
            waiting += [*start.parent.glob(f"{module}.py"), *start.parent.glob(f"{module}/")]
    return found


def _imports(file: Path) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(file.read_bytes())))
    except (SyntaxError, ValueError):  # a stray file, which Python could not import either
        return set()
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    names += [n.module for n in nodes if isinstance(n, ast.ImportFrom) and n.module and not n.level]
    return {name.partition(".")[0] for name in names}
