"""One note for each thing worth knowing, however many files it concerns."""

from collections import Counter
from collections.abc import Iterable, Iterator

from cutline.corpus.records import Note

FURNITURE = "Adverts, prompts and links to other stories, left out of articles"
ANNOTATIONS = "Footnote marks and ruby readings, left out"


class Remarks:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._first: dict[str, str] = {}

    def add(self, remarks: Iterable[str], file: str) -> None:
        for remark in remarks:
            self._counts[remark] += 1
            self._first.setdefault(remark, file)

    def notes(self) -> Iterator[Note]:
        for remark, count in self._counts.items():
            yield Note(f"{remark}: {count:,} (first: {self._first[remark]}).")
