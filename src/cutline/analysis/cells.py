"""What the analyses read: finished cells, and the test samples as the corpus knows them."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from pydantic import field_validator

from cutline.conditions.registry import Rates
from cutline.conditions.sample import WHOLE_FRAME
from cutline.core.settings import ModelName, Settings
from cutline.formats.records import Box, Entity, Sample
from cutline.metrics.entities import MATCHINGS
from cutline.metrics.names import DEFAULT_CLIP_MODEL, metric_names

# How a run's captions are scored. No fit and no caption depends on it.


class ScoringSettings(Settings):
    matching: str = "tell"
    metrics: tuple[str, ...] = ()
    """Those beyond the seven."""
    clip_model: ModelName = DEFAULT_CLIP_MODEL

    @property
    def changed(self) -> dict[str, Any]:
        """Keys hold only these, so that a run from before there were any keeps its report."""
        return self.model_dump(exclude_defaults=True)

    @field_validator("matching")
    @classmethod
    def _is_a_matching(cls, name: str) -> str:
        if name not in MATCHINGS:
            raise ValueError(f"choose from {', '.join(MATCHINGS)}")
        return name

    @field_validator("metrics", mode="before")
    @classmethod
    def _are_metrics(cls, names: Any) -> tuple[str, ...]:
        return metric_names(names)


FLOOR = "Floor"
"""The model name of the row that copies a sentence and looks at nothing."""
RANDOM = "rd_"
"""Begins the name of a randomly initialised image encoder."""
OWN_VISION = "own"
"""In place of an image encoder: whatever a ready-made model sees with."""
REPEAT = "repeat"
"""In place of a condition: the original inputs, asked about a second time."""


@dataclass(frozen=True, order=True)
class Cell:
    """A captioner under one test condition, named in the vocabulary of `results.csv`."""

    model: str
    vision: str = "none"
    train_condition: str = "original"
    condition: str = "original"
    is_input_known: bool = field(default=True, compare=False)
    """If not, it is a system made elsewhere that may or may not have seen the photo."""


Generations = Mapping[Cell, Mapping[int, Path]]
"""Each cell's generations file, by training seed."""


@dataclass(frozen=True)
class Design:
    """How a run's files are to be read."""

    sizes: Mapping[str, int] = field(default_factory=dict)
    """How many samples each condition was asked about, where a failed request is left out."""
    seeds: str | None = None
    """What differs between seeds, if not training."""
    has_captions: bool = True
    """If not, its files hold only the log-probabilities of the true captions."""
    is_outside: bool = False
    """Its models are systems whose training is unknown, and the first is the others' baseline."""
    folds: int | None = None
    """It is cross-validated, and its findings rest on likelihoods. Few of its cells write."""
    scoring: ScoringSettings = field(default_factory=ScoringSettings)


@dataclass(frozen=True)
class Curves:
    name: str
    seeds: tuple[tuple[tuple[float, float, float], ...], ...]
    """For each seed: step, training loss and validation loss."""


@dataclass(frozen=True)
class Evidence:
    """One test sample, with what is known of it before any model is asked."""

    sample: Sample
    context: str
    """The selected text, unmasked and before the subword limit."""
    context_entities: tuple[Entity, ...]
    caption_entities: tuple[Entity, ...]
    boxes: tuple[Box, ...] | None
    """People, clipped to `visible`; None when the study needed no detector."""
    visible: Box = WHOLE_FRAME
    """The part of the frame that the image encoder sees."""
    article_entities: tuple[Entity, ...] = ()
    """Those of `caption_entities` that the whole article has too, as it mentions them."""
    rates: Mapping[str, Rates] = field(default_factory=dict)
    """What each of the study's masks and covers took from this sample, by condition."""


@dataclass(frozen=True)
class Provenance:
    dataset: str
    is_generated: bool
    """The corpus is the generated newsroom, which every view must say."""
    samples: Mapping[str, int]
    """Photos used from each split."""
    preset: str
    seeds: tuple[int, ...]
    limit: int | None
    tagger: str
    details: Mapping[str, str]
    """Versions, model revisions, device and the like, ready to print."""
    departures: tuple[str, ...] = ()
    """Each way in which the settings differ from the paper's, as a sentence."""
    cover_colour: str = "white"
    oracles: tuple[str, ...] = ()
    """The models that are told the true caption's template, which every view must say."""
    notes: tuple[str, ...] = ()
    """What a reader must know before any figure."""
    missing: tuple[str, ...] = ()
    """The cells, seed by seed, that no job has finished yet."""
    folds: int | None = None
    """Of a cross-validated study, in which every photo is tested."""

    def record(self) -> dict[str, Any]:
        """For `run.json` and for keys, which a field that does not apply must leave as they are."""
        return {name: one for name, one in asdict(self).items() if name != "folds" or one}
