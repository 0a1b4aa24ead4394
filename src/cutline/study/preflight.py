"""Everything that can be found wrong in seconds, before any model loads."""

from collections.abc import Iterable, Sequence

from cutline.annotate.annotators import Annotators
from cutline.annotate.taggers import NEWSROOM
from cutline.conditions.catalogue import CONDITIONS
from cutline.conditions.source import Subset
from cutline.conditions.swaps import wrong_photos
from cutline.corpus.sample import SPLITS
from cutline.study.grid import Fit, Trial
from cutline.study.preset import Preset
from cutline.support import hub
from cutline.support.errors import InputError


def annotators_for(preset: Preset, *, is_generated: bool) -> Annotators:
    return Annotators(preset.tagger or (NEWSROOM if is_generated else None))


def check_swaps(subset: Subset, trials: Iterable[Trial]) -> None:
    splits: set[str] = set()
    for trial in trials:
        condition = CONDITIONS[trial.cell.condition]
        if condition.image == "swap":
            splits.update(SPLITS if condition.retrains else ["test"])
    for split in sorted(splits):
        wrong_photos(subset.entries[split], seed=0)


def fetch_models(fits: Sequence[Fit], annotators: Annotators, *, scores: bool) -> list[str]:
    """Download what is missing, or list all that cannot be had. Returns the models' names."""
    names = [name for fit in fits for name in fit.blueprint.hub_models]
    if scores or any(fit.blueprint.tagger for fit in fits):
        names += annotators.tagger.hub_models
    for fit in fits:
        if (
            fit.blueprint.captioner.decoder.templates != "none"
            and not annotators.tagger.finds_verbs
        ):
            raise InputError(
                f"{fit.model} needs dates and verbs, which {annotators.tagger.name} does not find. "
                "Run `python -m spacy download en_core_web_lg`, and set no other tagger."
            )
    hub.fetch_all(names)
    return list(dict.fromkeys(names))
