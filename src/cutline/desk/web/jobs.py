"""What the models' processes do: look at a photo, and find where its people stand."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from cutline.conditions.detector import Detector, DetectorSettings
from cutline.conditions.sample import Photo
from cutline.core.errors import CutlineError, InputError
from cutline.desk.batch_drafts import UNREADABLE
from cutline.desk.drafts.drafter import Drafter, scene_of
from cutline.desk.inputs import read_photo
from cutline.desk.record import MOST_PEOPLE, Crowd, Sight
from cutline.desk.web.board import DeskSettings
from cutline.formats.generations import ERROR
from cutline.formats.records import Box, Sample
from cutline.models.lookup import Options, default_model, make_ready
from cutline.models.ready_fit import ReadyFit

PEOPLE = DetectorSettings(threshold=0.8, size=480)
"""Surer and smaller than a study's: the editor is waiting, and wants only the main figures."""
SMALLEST_SHARE = 0.15
"""Of the largest person's area. Those who are smaller are in the background."""


@cache
def _ready(model: str | None, device: str | None) -> ReadyFit:
    return make_ready(model or default_model(device), Options(device=device))


@cache
def _detector(device: str | None) -> Detector:
    return Detector(PEOPLE, device)


def load(settings: DeskSettings) -> str:
    return _ready(settings.model, settings.device).name


def look(settings: DeskSettings, file: Path, key: str, told: Sample, facts: str) -> str:
    """A `Sight`, as JSON."""
    ready = _ready(settings.model, settings.device)
    try:
        image = read_photo(file)
    except InputError:
        return Sight(key=key, model=ready.name, problem=UNREADABLE).model_dump_json()
    drafter = Drafter(ready, settings.style)
    [replies] = drafter.replies([(told, image)])
    draft, problem = drafter.outcome(told, *replies)
    if problem == ERROR:
        raise CutlineError(f"{ready.name} failed ({drafter.asker.first_error()}).")
    sight: dict[str, Any] = {"model": ready.name, "problem": problem}
    if ready.drafts != "own":
        sight["scene"] = scene_of(replies[-1])
    if ready.drafts != "describes":
        sight |= {"facts": facts, "caption": draft.caption, "people": draft.people}
    return Sight(key=key, **sight).model_dump_json()


def find_people(settings: DeskSettings, file: Path, key: str) -> str:
    """A `Crowd`, as JSON. Nothing here looks at a face."""
    image = read_photo(file)
    [boxes] = _detector(settings.device).detect({Photo.of(image).key: lambda: image}).values()
    return Crowd(key=key, boxes=numbered(boxes)).model_dump_json()


def numbered(boxes: Iterable[Box]) -> tuple[Box, ...]:
    """The main figures, from the left."""
    largest = sorted(boxes, key=_area, reverse=True)[:MOST_PEOPLE]
    main = [box for box in largest if _area(box) >= SMALLEST_SHARE * _area(largest[0])]
    return tuple(sorted(main, key=lambda box: box.left + box.right))


def _area(box: Box) -> float:
    return (box.right - box.left) * (box.bottom - box.top)
