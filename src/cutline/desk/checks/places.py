"""Places that are not the photo's, or not where the story puts the same thing."""

import re
from collections.abc import Iterator

from cutline.desk.checks.dates import ANOTHER_EVENT
from cutline.desk.checks.problems import Finding, Severity
from cutline.desk.checks.sources import Sentence
from cutline.desk.style import STATES
from cutline.desk.text.names import WEEKDAY, Name, Reading, key, preceding

_STATE_OF = {form.rstrip("."): forms[1] for forms in STATES for form in forms}
_WITHIN = re.compile(r"\b([A-Z][a-z]+), $|\b([^\W\d]+),? in $")
_ENDS = re.compile(rf"[,.;]|$| (?:on|in|during|after|{WEEKDAY})\b")


def wrong_places(sentence: Sentence) -> Iterator[Finding]:
    reading, sources, place = sentence.reading, sentence.independent, sentence.sample.place or ""
    parts = place.split(",")[:-1]
    named = {name.keys[-1] for name in reading.names if name.text not in _STATE_OF}
    for what, name in _located(reading):
        state, is_held = _STATE_OF.get(name.text), name.keys[-1] in sources.places
        if not state and name.keys[-1] in sources.noted:
            continue
        stated = {
            _STATE_OF.get(other.text, other.text): one.text
            for one in sources.readings([what])
            if any(other.keys[-1] in named for other in one.names)
            for thing, other in _located(one)
            if thing == what and (other.text in _STATE_OF) == bool(state) and (state or not is_held)
        }
        is_scene = sentence.is_scene and not ANOTHER_EVENT.search(reading.text, 0, name.start)
        if parts and is_scene and not (state or any(one.strip() in reading.text for one in parts)):
            # A place that the story names may lie within the photo's, or around it.
            severity: Severity = "note" if is_held else "error"
            yield Finding("place", severity, name.start, name.end, None, f"Taken in {place}.")
        elif stated and not (state in stated or any(one in reading.text for one in stated)):
            yield Finding("place", "error", name.start, name.end, *next(iter(stated.items())))


def _located(reading: Reading) -> Iterator[tuple[str, Name]]:
    """A town with its American state, or a word with the town that it is said to be in."""
    for name in reading.names:
        found = _WITHIN.search(preceding(reading.text, name.start))
        what = found and found[1 if name.text in _STATE_OF else 2]
        is_whole = not name.is_thing and _ENDS.match(reading.text, name.end)
        if what and is_whole and what not in _STATE_OF:  # else it is a list of states
            yield key(what), name
