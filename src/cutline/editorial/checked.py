"""What `cutline check` returns."""

from dataclasses import asdict, dataclass, fields
from typing import TYPE_CHECKING

from cutline.editorial.problems import Problem
from cutline.support import notebook

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True)
class CheckedCaption:
    id: str
    caption: str
    problems: tuple[Problem, ...]
    """Errors first."""

    @property
    def has_error(self) -> bool:
        return any(problem.severity == "error" for problem in self.problems)


@dataclass(frozen=True)
class CheckResult:
    """Captions, each with what its sources say against it."""

    photos: tuple[CheckedCaption, ...]

    @property
    def ok(self) -> bool:
        """No caption has an error. Notes do not count."""
        return not any(photo.has_error for photo in self.photos)

    @property
    def summary(self) -> str:
        severities = [problem.severity for photo in self.photos for problem in photo.problems]
        errors, notes = (_counted(severities.count(one), one) for one in ("error", "note"))
        wrong = sum(photo.has_error for photo in self.photos)
        among = f" in {wrong:,} of them" if wrong and len(self.photos) > 1 else ""
        return f"{_counted(len(self.photos), 'photo')} checked: {errors}{among}, and {notes}."

    def to_pandas(self) -> "DataFrame":
        """A row for each problem."""
        rows = [
            {"id": photo.id, "caption": photo.caption, **asdict(problem)}
            for photo in self.photos
            for problem in photo.problems
        ]
        return notebook.frame(rows, ["id", "caption", *(field.name for field in fields(Problem))])

    def _repr_html_(self) -> str:
        header = ("Photo", "Problem", "The caption says", "Suggestion", "Evidence")
        tables = [
            notebook.Table(
                header,
                [
                    (photo.id, one.label, one.text, one.suggestion or "", one.evidence or "")
                    for photo in self.photos
                    for one in photo.problems
                    if one.severity == severity
                ],
                title,
                labels=len(header),
            )
            for severity, title in (("error", "Errors"), ("note", "Notes"))
        ]
        return notebook.html(self.summary, tables, (), ())


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
