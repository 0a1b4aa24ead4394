"""How a model is trained. The defaults are the paper's."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from cutline.support.settings import Settings


class TrainingSettings(Settings):
    optimizer: Literal["bert_adam", "adamw"] = "bert_adam"
    learning_rate: PositiveFloat = 1e-4
    schedule: Literal["linear", "one_cycle"] = "linear"
    warmup: float = Field(0.05, ge=0, lt=1)
    """The share of all steps over which the rate rises."""
    weight_decay: NonNegativeFloat = 1e-5
    clip: PositiveFloat = 0.1
    """The largest gradient norm: of each tensor for bert_adam, of all together for adamw."""
    batch_size: PositiveInt = 16
    accumulation: PositiveInt = 1
    """How many parts each device takes its share of a batch in, to save memory."""
    epochs: PositiveFloat = 9
    length_pool: PositiveInt = 100
    """How many batches are sorted by length together. 1 turns bucketing off."""
    validations: PositiveInt = 100
    """How often, evenly spaced, the validation loss is measured."""
    validation_samples: PositiveInt | None = None
