"""From a preset to its cells, and to the fits that they share."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from cutline.annotate.annotators import Annotators
from cutline.conditions.catalogue import CONDITIONS
from cutline.models.settings import Blueprint
from cutline.study.cells import Cell
from cutline.study.preset import TEXT_ONLY, Preset, slug
from cutline.training.settings import TrainingSettings


@dataclass(frozen=True)
class Fit:
    """One captioner as trained."""

    model: str
    vision: str
    condition: str
    seed: int
    blueprint: Blueprint
    training: TrainingSettings

    @property
    def name(self) -> str:
        return file_stem(Cell(self.model, self.vision, condition=self.condition), self.seed)

    @property
    def text(self) -> tuple[object, ...]:
        """Equal for fits that read the same articles through the same encoder."""
        captioner = self.blueprint.captioner
        return captioner.text_encoder, captioner.context, CONDITIONS[self.condition].text


@dataclass(frozen=True)
class Trial:
    """One seed of one cell: a fit, and the condition it is tested under."""

    cell: Cell
    fit: Fit


def file_stem(cell: Cell, seed: int) -> str:
    return f"{slug(cell.model)}.{slug(cell.vision)}.{cell.condition}.seed{seed}"


def cells_of(preset: Preset) -> list[Cell]:
    cells = []
    for block in preset.grid:
        for model, name, vision in product(block.models, block.conditions, block.vision):
            condition = CONDITIONS[name]
            if vision != TEXT_ONLY or not condition.needs_vision:
                trained_under = name if condition.retrains else "original"
                cells.append(Cell(preset.model_name(model), vision, trained_under, name))
    return list(dict.fromkeys(cells))


def fit_of(preset: Preset, cell: Cell, seed: int, annotators: Annotators) -> Fit:
    recipe = preset.recipe(cell.model)
    blueprint = Blueprint(
        captioner=recipe.captioner,
        image_encoder=preset.image_encoder(cell.vision),
        tagger=annotators.tagger.name if recipe.decoder.needs_tagger else None,
    )
    return Fit(cell.model, cell.vision, cell.train_condition, seed, blueprint, recipe.training)


def trials_of(preset: Preset, seeds: Sequence[int], annotators: Annotators) -> list[Trial]:
    return [
        Trial(cell, fit_of(preset, cell, seed, annotators))
        for seed in seeds
        for cell in cells_of(preset)
    ]
