"""One split under one condition, batch by batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from cutline.conditions.conditioned import ConditionedSample, Photo
from cutline.conditions.covers import blank, covered
from cutline.conditions.masks import change_text, entity_list
from cutline.conditions.registry import Condition, ProbeSettings
from cutline.conditions.source import REMEMBERED_SAMPLES, Reader, Subset
from cutline.conditions.swaps import sibling_photos, wrong_photos
from cutline.corpus.sample import Box
from cutline.corpus.store import Entry
from cutline.support.files import derive_seed


@dataclass(frozen=True)
class Wants:
    """What a model reads, and how."""

    mask: str
    photo: bool = True
    crop: float | None = None
    """Its centre crop as a share of the shorter side, or None if it sees the whole frame."""
    entities: bool = False
    template: bool = False
    probes: ProbeSettings = field(default_factory=ProbeSettings)


def sample_seed(id: str) -> int:
    """Masks and random covers depend on the sample alone, so every fit meets the same ones."""
    return derive_seed("sample", id)


def entries_and_donors(
    subset: Subset, split: str, condition: Condition, seed: int
) -> tuple[Sequence[Entry], Sequence[Entry]]:
    """The samples that a condition applies to, and whose photo each is shown."""
    entries, swap_seed = subset.entries[split], derive_seed("swap", split, seed)
    if condition.photo == "other_article":
        listed = list(entries)
        return entries, [listed[donor] for donor in wrong_photos(listed, swap_seed)]
    if condition.photo == "same_article":
        pairs = sibling_photos(entries, subset.whole[split], swap_seed)
        return [entry for entry, _ in pairs], [donor for _, donor in pairs]
    return entries, entries


class View:
    def __init__(
        self, reader: Reader, split: str, condition: Condition, wants: Wants, seed: int
    ) -> None:
        self.entries, self._donors = entries_and_donors(reader.subset, split, condition, seed)
        self._reader = reader
        self._condition = condition
        self._wants = wants
        self._needs_entities = wants.entities or condition.needs_tagger
        self._remembered: dict[int, ConditionedSample] = {}

    def __len__(self) -> int:
        return len(self.entries)

    @property
    def is_annotated(self) -> bool:
        """Whether making a sample runs the tagger or the detector."""
        return self._needs_entities or self._wants.template or self._condition.cover is not None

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
        reader, wants, change = self._reader, self._wants, self._condition.text
        labels = wants.probes.masked_labels
        entries = [self.entries[index] for index in indices]
        ids = [entry.id for entry in entries]
        entities = reader.context_entities(ids) if self._needs_entities else [()] * len(ids)
        templates = reader.templates(ids) if wants.template else None
        people = reader.people(entries) if self._condition.cover else [()] * len(ids)
        for row, (index, entry) in enumerate(zip(indices, entries, strict=True)):
            context, caption = reader.context_and_caption(entry.id)
            found, seed = entities[row], sample_seed(entry.id)
            yield ConditionedSample(
                id=entry.id,
                article_id=entry.article_id,
                text=change_text(change, context.text, found, labels, wants.mask, seed),
                caption=caption,
                _photo=self._photo(self._donors[index], people[row], seed) if wants.photo else None,
                _entities=entity_list(change, found, labels, wants.mask)
                if wants.entities
                else None,
                _template=templates[row] if templates else None,
            )

    def _photo(self, donor: Entry, people: Sequence[Box], seed: int) -> Photo:
        condition, colour = self._condition, self._wants.probes.colour
        if condition.photo == "blank":
            return blank(colour)
        photo = self._reader.subset.photo(donor)
        if condition.cover is None:
            return photo
        return covered(photo, condition.cover, people, colour, self._wants.crop, seed)
