"""The conditions, by their names in `results.csv`."""

from dataclasses import dataclass
from typing import Literal

from cutline.support.errors import InputError


@dataclass(frozen=True)
class Condition:
    text: Literal["original"] = "original"
    image: Literal["original", "swap"] = "original"
    retrains: bool = True
    """Whether a model is trained under it too, or only tested."""

    @property
    def needs_vision(self) -> bool:
        return self.image != "original"


CONDITIONS = {
    "original": Condition(),
    "incongruent": Condition(image="swap", retrains=False),
}


def condition_named(name: str) -> Condition:
    if name not in CONDITIONS:
        raise InputError(f"Unknown condition {name!r}. Choose from: {', '.join(CONDITIONS)}.")
    return CONDITIONS[name]
