"""A house style: the form of dates and places, left-to-right wording, the credit and the length."""

import re
import tomllib
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from cutline.corpus.sample import Sample
from cutline.editorial import templates
from cutline.editorial.places import STATES, where
from cutline.support.errors import InputError
from cutline.support.settings import Settings, describe

BUILT_IN = ("ap", "plain")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
AP_MONTHS = ("Jan.", "Feb.", *MONTHS[2:7], "Aug.", "Sept.", "Oct.", "Nov.", "Dec.")
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_DATE_PARTS = ("weekday", "month", "ap_month", "mm", "day", "dd", "year")
_MONTH = rf"(?P<month>(?:{'|'.join(month[:3] for month in MONTHS)})[a-z]*)\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_WRITTEN_DATES = [
    re.compile(rf"\b(?:(?:{'|'.join(WEEKDAYS)}),? )?{middle},? (?P<year>\d{{4}})\b")
    for middle in (f"{_MONTH} {_DAY}", f"{_DAY} {_MONTH}")
]
_VENUE = re.compile(
    r"\b(?:House|Hall|University|College|School|Cent(?:er|re)|Stadium|Arena|Airport|Station|Pier"
    r"|Museum|Library|Hospital|Church|Capitol|Court(?:house)?|Hotel|Theat(?:er|re)|Terminal|Quay"
    r"|Harbou?r|Port|Market|Club|Farm|Field|Ground|Palace|Building|Office|Bridge|Dock|Aquarium|Zoo)\b",
    re.I,
)
_EXAMPLE = Sample(
    id="", article_id="", split="", caption="", paragraphs=(), date="2026-03-03", place="A, B, C, D"
)

Breach = tuple[str, str | None, str]
"""The caption's words, what the style would write, and the rule."""


class Style(Settings):
    """Each text is a template. The values that they are given are listed in docs/styles.md."""

    name: str
    caption: str
    credit: str
    date: str
    place: str
    two: str
    several: str
    max_words: int = Field(ge=5)

    def written(
        self,
        sample: Sample,
        *,
        lead: str,
        who: str,
        action: str,
        context: str,
        place_word: str = "",
    ) -> str:
        """`lead` is `who` and `action` as a sentence with no full stop."""
        values = {**self._facts(sample), "lead": lead, "who": who, "action": action}
        values |= {"context": context, "date": self.dated(sample), "place": self.placed(sample)}
        is_venue = _VENUE.search(values["place"].partition(",")[0])
        values["place_word"] = place_word or ("at" if is_venue else "in")
        values["credit_line"] = self.credited(sample)
        text = self._rendered("caption", values)
        has_credit = re.search(r"\b(credit(_line)?|photographer|agency)\b", self.caption)
        return tidied(text if has_credit else f"{text} {values['credit_line']}")

    def dated(self, sample: Sample) -> str:
        """Nothing for a date that is partial or ambiguous."""
        return self._rendered("date", _date_parts(day)) if (day := day_of(sample)) else ""

    def placed(self, sample: Sample) -> str:
        return self._rendered("place", self._facts(sample)) if sample.place else ""

    def credited(self, sample: Sample) -> str:
        return self._rendered("credit", self._facts(sample)) if sample.credit else ""

    def from_left(self, names: Sequence[str]) -> str:
        values = {"names": tuple(names), "listed": listed(names)}
        return self._rendered("two" if len(names) == 2 else "several", values)

    def breaches(self, caption: str, sample: Sample) -> list[Breach]:
        found: list[Breach] = []
        if (words := len(caption.split())) > self.max_words:
            excess = " ".join(caption.split()[self.max_words :])
            rule = f"It has {words} words, and {self.name} allows {self.max_words}."
            found.append((excess if excess in caption else caption, None, rule))
        for match in (match for form in _WRITTEN_DATES for match in form.finditer(caption)):
            with suppress(ValueError):
                month = [name[:3] for name in MONTHS].index(match["month"][:3]) + 1
                day = date(int(match["year"]), month, int(match["day"]))
                if (wanted := self._rendered("date", _date_parts(day))) not in caption:
                    found.append((match[0], wanted, f"{self.name} writes dates as {wanted}."))
        place, wanted = where(sample.place or ""), self.placed(sample)
        for forms in (forms for forms in STATES if forms[1] == place.state):
            for written in (f"{place.city}, {form}" for form in forms[::-1]):
                ending = wanted[wanted.find(place.city) :]
                is_there = re.search(rf"{re.escape(written)}(?!\w)", caption)
                if is_there and place.city in wanted and written != ending:
                    found.append(
                        (written, ending, tidied(f"{self.name} writes this place as {ending}."))
                    )
                    break
        return found

    def _facts(self, sample: Sample) -> dict[str, Any]:
        place, day = where(sample.place or ""), day_of(sample)
        photographer, _, agency = (sample.credit or "").partition("/")
        if photographer.startswith(("AP", "Associated Press")) and photographer[2:3] in " s":
            photographer, agency = agency, photographer
        return {
            **vars(place),
            **(_date_parts(day) if day else dict.fromkeys(_DATE_PARTS, "")),
            "ap_region": place.ap_region,
            "credit": sample.credit or "",
            "photographer": photographer.strip(),
            "agency": agency.strip(),
            "headline": sample.headline,
        }

    def _rendered(self, setting: str, values: dict[str, Any]) -> str:
        try:
            return templates.rendered(getattr(self, setting), values)
        except ValueError as error:
            raise InputError(f"{self.name}, `{setting}`: {error}.") from None


def style_named(name: str | Path) -> Style:
    """A built-in one, a TOML file of settings, or a file that holds just the caption's template."""
    try:
        style = Style(**_settings(str(name)) | {"name": str(name)})
    except ValidationError as error:
        raise InputError(f"{name}: {describe(error)}. Correct the style.") from None
    # Tried now, so that a mistake is not found only after the model has run.
    style.written(_EXAMPLE, lead="A", who="A", action="", context="")
    style._rendered("credit", style._facts(_EXAMPLE))
    style.from_left("AB"), style.from_left("ABC")
    return style


def day_of(sample: Sample) -> date | None:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", sample.date or ""):
            return date.fromisoformat(sample.date or "")
    return None


def listed(names: Sequence[str]) -> str:
    """Semicolons part names that have commas of their own."""
    if len(names) < 3:
        return (", and " if "," in "".join(names[:-1]) else " and ").join(names)
    if any("," in name for name in names[:-1]):
        return f"{'; '.join(names[:-1])}; and {names[-1]}"
    return f"{', '.join(names[:-1])} and {names[-1]}"


def tidied(text: str) -> str:
    """Without the doubled stops and commas that joining parts leaves."""
    text = re.sub(r" +(?=[,.;](?: |$))", "", " ".join(text.split()))
    text = re.sub(r",+(?=[,.;](?: |$)|$)", "", text)
    return re.sub(r"(?<=[.!?])(?<!\.\.)\.(?= |$)", "", text).strip()


def _date_parts(day: date) -> dict[str, Any]:
    month = day.month - 1
    parts = WEEKDAYS[day.weekday()], MONTHS[month], AP_MONTHS[month], f"{day:%m}"
    return dict(zip(_DATE_PARTS, (*parts, str(day.day), f"{day:%d}", str(day.year)), strict=True))


def _settings(name: str) -> dict[str, Any]:
    is_built_in = name.lower() in BUILT_IN
    file = Path(__file__).with_name("styles") / f"{name.lower()}.toml"
    file = file if is_built_in else Path(name).expanduser()
    try:
        with file.open(encoding="utf-8-sig") as opened:
            text = opened.read(10 * templates.LONGEST_TEMPLATE)
        settings = tomllib.loads(text) if file.suffix.lower() == ".toml" else {"caption": text}
    except OSError as error:
        raise InputError(
            f"--style {name}: {error.strerror}. Give {', '.join(BUILT_IN)}, or a style's file."
        ) from None
    except ValueError as error:
        raise InputError(f"{name}: {error}. Correct it, and save it as UTF-8.") from None
    if file.suffix.lower() != ".toml" and "{{" not in text:
        raise InputError(
            f"{name}: it has no {{{{ lead }}}} or other value, so every caption would be the same. "
            "Write a template such as: {{ lead }} in {{ place }}. {{ context }}"
        )
    if (base := settings.pop("extends", "plain")) not in BUILT_IN:
        raise InputError(f"{name}: `extends` is {base!r}. Write {' or '.join(BUILT_IN)}.")
    return settings if name.lower() == "plain" else _settings(base) | settings
