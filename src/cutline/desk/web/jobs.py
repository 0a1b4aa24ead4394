"""What the worker's process does: look at a photo, and find its people."""

from dataclasses import asdict
from functools import cache
from typing import Any

from cutline.conditions.detector import Detector, DetectorSettings
from cutline.conditions.sample import Photo
from cutline.core.errors import CutlineError, InputError
from cutline.desk.batch_drafts import UNREADABLE
from cutline.desk.drafts.drafter import Drafter, scene_of
from cutline.desk.inputs import read_photo
from cutline.desk.style import Style
from cutline.desk.web.cards import numbered
from cutline.formats.generations import ERROR
from cutline.formats.records import Sample
from cutline.models.lookup import Options, default_model, make_ready
from cutline.models.ready_fit import ReadyFit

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
