"""How a study's settings differ from the paper's, for readers who compare the figures."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from cutline.conditions.source import Subset
from cutline.study.preset import Preset, load_preset
from cutline.training.job import MACHINE_SETTINGS

NO_BEARING_ON_SCORES: dict[str, Any] = MACHINE_SETTINGS | {
    **dict.fromkeys(["grid", "generations", "tagger", "detector", "precision"], True),
    **dict.fromkeys(["metrics", "clip_model"], True),
    "models": {"__all__": MACHINE_SETTINGS},
}


def shareable(name: str) -> str:
    """A report travels, so it names a local file without its folders."""
    return Path(name).name if Path(name).expanduser().exists() else name


def departures(preset: Preset, subset: Subset, tagger: str, detector: str | None) -> list[str]:
    found = [f"Entities come from {tagger}; the paper's from spaCy 2.1's en_core_web_lg."]
    if preset.reads_shipped_annotations:
        found.append(
            "The entities and verbs that models are given, for masks, entity guidance and "
            "templates, are those shipped with the dataset."
        )
    if detector:
        found.append(f"People come from {detector}; the paper's from YOLO, run on the crop.")
    if subset.limit is not None:
        found.append(f"At most {subset.limit:,} photos of each split were used.")
    paper = "goodnews" if subset.corpus.name.lower() == "goodnews" else "nytimes"
    if paper == "goodnews":
        found.append("Paragraphs are joined by one newline; the original keeps the body's spacing.")
    ours, theirs = (
        dict(_flattened(settings.model_dump(mode="json", exclude=NO_BEARING_ON_SCORES)))
        for settings in (preset, load_preset(paper))
    )
    for name, value in ours.items():
        if value != theirs.get(name) and name != "context.annotations":
            shown = shareable(value) if isinstance(value, str) else value
            original = f"the paper's is {theirs[name]}" if name in theirs else "not in the paper"
            found.append(f"{name} is {shown}; {original.replace('is None', 'is unset')}.")
    found.append(
        "Frozen encoders run in evaluation mode; the original leaves them in training mode."
    )
    return found


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
