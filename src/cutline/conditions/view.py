"""One split under one condition, batch by batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cutline.conditions.catalogue import Condition
from cutline.conditions.conditioned import ConditionedSample, Photo
from cutline.conditions.source import REMEMBERED_SAMPLES, Reader
from cutline.conditions.swaps import wrong_photos
from cutline.support.files import derive_seed


@dataclass(frozen=True)
class Wants:
    """What a model reads besides the text."""

    mask: str
    photo: bool = True
    entities: bool = False
    template: bool = False


class View:
    def __init__(
        self, reader: Reader, split: str, condition: Condition, wants: Wants, seed: int
    ) -> None:
        self.entries = reader.subset.entries[split]
        self._reader = reader
        self._condition = condition
        self._wants = wants
        self._donors: Sequence[int] = range(len(self.entries))
        if condition.image == "swap":
            self._donors = wrong_photos(self.entries, derive_seed("swap", split, seed))
        self._remembered: dict[int, ConditionedSample] = {}

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def is_annotated(self) -> bool:
        """Whether making a sample runs the tagger."""
        return self._wants.entities or self._wants.template

    def batch(self, indices: Sequence[int]) -> list[ConditionedSample]:
        missing = [index for index in indices if index not in self._remembered]
        made = dict(zip(missing, self._make(missing), strict=True)) if missing else {}
        if len(self._remembered) < REMEMBERED_SAMPLES:
            self._remembered.update(made)
        return [made.get(index) or self._remembered[index] for index in indices]

    def batches(self, size: int) -> Iterator[list[ConditionedSample]]:
        for start in range(0, len(self), size):
            yield self.batch(range(start, min(start + size, len(self))))

    def _make(self, indices: Sequence[int]) -> Iterator[ConditionedSample]:
        reader, wants = self._reader, self._wants
        ids = [self.entries[index].id for index in indices]
        entities = reader.context_entities(ids) if wants.entities else None
        templates = reader.templates(ids) if wants.template else None
        for row, index in enumerate(indices):
            context, caption = reader.context_and_caption(ids[row])
            yield ConditionedSample(
                id=ids[row],
                article_id=self.entries[index].article_id,
                text=context.text,
                caption=caption,
                _photo=self._photo(index) if wants.photo else None,
                _entities=tuple(dict.fromkeys(e.text for e in entities[row])) if entities else None,
                _template=templates[row] if templates else None,
            )

    def _photo(self, index: int) -> Photo:
        return self._reader.subset.photo(self.entries[self._donors[index]])
