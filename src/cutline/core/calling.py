"""Handing a function's arguments on, where a second one takes them under the same names."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Result = TypeVar("Result")


def passed_on(function: Callable[..., Result], given: Mapping[str, Any], **changed: Any) -> Result:
    """Call it with those of `given` that it names. None leaves a default as it is."""
    names = inspect.signature(function).parameters
    values = {**given, **changed}
    return function(**{name: values[name] for name in names if values.get(name) is not None})
