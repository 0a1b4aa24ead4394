"""What identifies a piece of work. Released keys are pinned by tests: a change retrains."""

from typing import Any

from cutline.conditions.source import Readers
from cutline.models.shipped_settings import thinking_marks
from cutline.support.files import digest
from cutline.training.fit import Fit

RECIPE_VERSION = 1
"""Raised by any change to code or defaults that alters what a fit learns, so that runs retrain."""
NOT_IN_KEY: dict[str, Any] = {
    "captioner": {
        "decoding": True,
        "text_encoder": True,
        "word_vectors": True,
        "entity_vectors": True,
        "pretrained": {"name"},
    },
    "image_encoder": {"name"},
    "tagger": True,
    "detector": True,
}
"""Decoding needs no retraining, and named parts count by their content, wherever they lie."""


def fit_key(fit: Fit, readers: Readers) -> str:
    """Changes whenever the fit would have to be trained again."""
    # Defaults are left out, so that a setting added in a later release retrains nothing.
    blueprint = fit.blueprint.model_dump(mode="json", exclude=NOT_IN_KEY, exclude_defaults=True)
    if not (fit.blueprint.captioner.decoder.objects and fit.blueprint.image_encoder):
        blueprint["captioner"].pop("detect_objects", None)  # a preset may set it for every model
    training = fit.training.model_dump(mode="json", exclude={"accumulation"}, exclude_defaults=True)
    record = fit.record(readers) | {"settings": training}
    parts = list(fit.blueprint.revisions().values())
    parts += thinking_marks(fit.blueprint.captioner.pretrained)
    return digest(RECIPE_VERSION, blueprint, fit.condition, fit.seed, parts, record)
