"""A digest of one function and all of the user's own that it reaches."""

import dis
import inspect
import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from cutline.core.files import digest
from cutline.core.source_reach import Reach

_PLAIN = bool | int | float | str | bytes | None


def source_revision(module: str, name: str) -> str | None:
    """From its files, which is the same in every process. None if they do not define it."""
    reach = Reach(module)
    reach.follow(module, (name,))
    return digest(reach.texts) if reach.texts else None


def constants(module: str, name: str) -> dict[str, str]:
    """The numbers and words that it reads, which may come from the environment."""
    reach = Reach(module)
    reach.follow(module, (name,))
    values = vars(sys.modules[module])
    return {
        read: repr(value)
        for read in reach.names_in(module) & values.keys()
        if isinstance(value := values[read], _PLAIN) and not Path(str(value)).is_absolute()
    }


def live_revision(function: object) -> str:
    """From what is in memory, for a function of a notebook or one made inside another."""
    reach = Reach("__main__")
    return digest(_described(function, reach, {}), reach.texts)


def _described(value: Any, reach: Reach, seen: dict[int, object]) -> Any:
    if isinstance(value, _PLAIN):
        return repr(value)
    if id(value) in seen:
        return "again"
    seen[id(value)] = value  # held, or its id could be used again
    if isinstance(value, set | frozenset):
        return sorted(digest(_described(one, reach, {})) for one in value)
    if isinstance(value, ModuleType):
        reach.follow(value.__name__, ())
        return value.__name__
    if isinstance(value, FunctionType | type) and _is_importable(value):
        reach.follow(value.__module__, tuple(value.__qualname__.split(".")))
        return [value.__module__, value.__qualname__]
    if (parts := _parts(value)) is not None:
        return [_described(part, reach, seen) for part in parts]
    if hasattr(value, "tobytes"):  # an array or an image
        return digest(value.tobytes().hex())
    return re.sub(r" at 0x\w+", "", repr(value))


def _is_importable(value: FunctionType | type) -> bool:
    module = sys.modules.get(value.__module__)
    has_source = isinstance(value, type) or hasattr(module, "__file__")
    is_nested = "<" in value.__qualname__
    return bool(module) and has_source and value.__module__ != "__main__" and not is_nested


def _parts(value: Any) -> list[Any] | None:
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if callable(value) and hasattr(value, "__wrapped__") and not inspect.isfunction(value):
        return [value.__wrapped__]
    if isinstance(value, FunctionType):
        read = [value.__globals__.get(name) for name in _globals_read(value.__code__)]
        closed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, closed, read]
    if isinstance(value, type):
        members = vars(value).items()
        return [value.__bases__, [m for m in members if callable(m[1]) or m[0][:1] != "_"]]
    if not _is_importable(type(value)):
        return [type(value), getattr(value, "__dict__", None)]
    return None


def _globals_read(code: CodeType) -> Iterator[str]:
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield step.argval
        elif isinstance(step.argval, CodeType):
            yield from _globals_read(step.argval)
