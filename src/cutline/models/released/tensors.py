"""The tensors of a `best.th`, each of which must be taken or knowingly ignored."""

import re
import reprlib
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor

from cutline.support.errors import InputError

REMEDY = "Check that it is whole, and that config.yaml is the one that came with it."
MOST_NAMED = 5


class Tensors:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._left = _read(path)

    def error(self, cause: str) -> InputError:
        return InputError.at(self.path, None, f"{cause}. {REMEDY}")

    def ignore(self, pattern: str) -> None:
        self._left = {k: v for k, v in self._left.items() if not re.fullmatch(pattern, k)}

    def count(self, prefix: str) -> int:
        """Of the numbered parts under `prefix`. At least one, so that none shows as missing."""
        numbered = (re.match(rf"{re.escape(prefix)}\.(\d\d?)\.", key) for key in self._left)
        return 1 + max((int(match[1]) for match in numbered if match), default=0)

    def size(self, key: str, axis: int = 0) -> int:
        self._require([key])
        if len(shape := self._left[key].shape) <= axis or 0 in shape:
            raise self.error(f"{key} has the shape {tuple(shape)}")
        return shape[axis]

    def take(self, shapes: Mapping[str, Sequence[int]]) -> dict[str, Tensor]:
        """In 32 bits, though mixed-precision training may have saved 16."""
        self._require(list(shapes))
        taken = {}
        for key, shape in shapes.items():
            tensor = self._left.pop(key)
            if tuple(tensor.shape) != tuple(shape):
                raise self.error(f"{key} has the shape {tuple(tensor.shape)}, not {tuple(shape)}")
            if not tensor.is_floating_point():
                raise self.error(f"{key} holds {tensor.dtype}, not real numbers")
            taken[key] = torch.empty(tuple(shape), dtype=torch.float32).copy_(tensor.detach())
            if not taken[key].sum().isfinite():
                raise self.error(f"{key} holds numbers that are not finite")
        return taken

    def require_none_left(self) -> None:
        if self._left:
            raise self.error(f"this variant has no use for {_named(list(self._left))}")

    def _require(self, keys: list[str]) -> None:
        if missing := [key for key in keys if key not in self._left]:
            raise self.error(f"it lacks {_named(missing)}")


def _named(keys: list[str]) -> str:
    more = len(keys) - MOST_NAMED
    return ", ".join(key[:200] for key in keys[:MOST_NAMED]) + f" and {more:,} more" * (more > 0)


def _read(path: Path) -> dict[str, Tensor]:
    def refused(what: str) -> InputError:
        cause = f"it holds {what}, and cutline reads only named tensors. Give Tell's own best.th."
        return InputError.at(path, None, cause)

    try:
        with warnings.catch_warnings(action="ignore"):  # about the age of its format
            stored = torch.load(path, map_location="cpu", weights_only=True)
    except MemoryError:
        raise
    except Exception as error:  # a damaged pickle can raise anything
        # PyTorch's own message advises loading it unsafely, so only the name is passed on.
        if named := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise refused(f"the Python object {named[1]}") from None
        cause = "it is cut short, or is no PyTorch file of tensors. Download it again."
        raise InputError.at(path, None, cause) from None
    if not isinstance(stored, dict):
        raise refused(f"a {type(stored).__name__}")
    for key, value in stored.items():
        if not (isinstance(key, str) and isinstance(value, Tensor)):
            raise refused(f"something of type {type(value).__name__} under {reprlib.repr(key)}")
        if value.layout != torch.strided or value.is_nested or not value.is_cpu:
            raise refused(f"a sparse or empty tensor under {key[:200]}")
    return stored
