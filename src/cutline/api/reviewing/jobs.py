"""What the worker's process does: look at a photo, and find its people."""

from dataclasses import asdict
from functools import cache
from typing import Any

from cutline.annotate.detector import Detector, DetectorSettings
from cutline.api.drafter import Drafter, scene_of
from cutline.api.given_photos import read_photo
from cutline.api.sheets import UNREADABLE
from cutline.conditions.conditioned import Photo
from cutline.corpus.sample import Sample
from cutline.editorial.identifying import numbered
from cutline.editorial.style import Style
from cutline.models.lookup import Options, default_model, make_ready
from cutline.models.ready_fit import ReadyFit
from cutline.scoring.generations import ERROR
from cutline.support.errors import CutlineError, InputError

PEOPLE = DetectorSettings(threshold=0.8, size=480)
"""Surer and smaller than a study's: the editor is waiting, and wants only the main figures."""


@cache
def _ready(model: str | None, device: str | None) -> ReadyFit:
    return make_ready(model or default_model(device), Options(device=device))


@cache
def _detector(device: str | None) -> Detector:
    return Detector(PEOPLE, device)


def load(model: str | None, device: str | None) -> str:
    return _ready(model, device).name


def look(
    model: str | None, device: str | None, file: str, sample: Any, style: Any, facts: str
) -> dict[str, Any]:
    """The fields of a `Sight`."""
    ready, told = _ready(model, device), Sample(**sample | {"paragraphs": (*sample["paragraphs"],)})
    try:
        image = read_photo(file)
    except InputError:
        return {"model": ready.name, "problem": UNREADABLE}
    drafter = Drafter(ready, style and Style(**style))
    [replies] = drafter.replies([(told, image)])
    draft, problem = drafter.outcome(told, *replies)
    if problem == ERROR:
        raise CutlineError(f"{ready.name} failed ({drafter.asker.first_error()}).")
    sight: dict[str, Any] = {"model": ready.name, "problem": problem}
    if ready.drafts != "own":
        sight["scene"] = asdict(scene_of(replies[-1]))
    if ready.drafts != "describes":
        sight |= {"facts": facts, "caption": draft.caption, "people": draft.people}
    return sight


def find_people(device: str | None, file: str) -> list[dict[str, float]]:
    image = read_photo(file)
    [boxes] = _detector(device).detect({Photo.of(image).key: lambda: image}).values()
    return list(map(asdict, numbered(boxes)))
