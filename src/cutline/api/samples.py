"""Conditioned samples, for a loop of one's own or as files for a model elsewhere."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from cutline.api.inputs import AnyPath, as_path, open_subset
from cutline.conditions.conditioned import ConditionedSample
from cutline.conditions.exported import SAMPLES_AT_ONCE, write_inputs
from cutline.conditions.naming import conditions_named
from cutline.conditions.plugins import Named
from cutline.conditions.registry import Condition
from cutline.conditions.source import Reader, Subset
from cutline.conditions.view import Step, View, Wants
from cutline.encoders.subwords import Subwords
from cutline.runs.folders import refuse_writing_to_input
from cutline.study.preflight import annotators_for
from cutline.study.preset import TEXT_ONLY, Preset, load_preset, preset_for
from cutline.support.errors import InputError
from cutline.support.files import digest


def conditioned_samples(
    corpus: AnyPath,
    *,
    split: str = "test",
    condition: Named = "original",
    preset: AnyPath = "cpu",
    mask: str = "<mask>",
    images: AnyPath | None = None,
    limit: int | None = None,
    seed: int = 0,
) -> Iterator[ConditionedSample]:
    """One split, in stored order, exactly as a study with this preset and seed would show it.

    `condition` is a built-in name, `module:function`, or a decorated function.
    """
    settings, changes = load_preset(str(preset)), conditions_named([condition])[condition]
    subset = open_subset(corpus, images, limit, [split])
    view = _view(subset, split, changes, settings, Wants(mask, crop=settings.crop), seed)
    return chain.from_iterable(view.batches(SAMPLES_AT_ONCE))


def export_inputs(
    corpus: AnyPath,
    output: AnyPath,
    *,
    condition: Named = "original",
    split: str = "test",
    preset: AnyPath | None = None,
    mask: str = "<mask>",
    images: AnyPath | None = None,
    limit: int | None = None,
    seed: int = 0,
    captions: bool = False,
) -> Path:
    """Write what `conditioned_samples` gives as photos and JSON Lines, and return that file.

    The condition "none" leaves the photos out. `captions` adds the true ones, for training.
    """
    has_photos = condition != TEXT_ONLY
    [changes] = conditions_named([condition if has_photos else "original"]).values()
    if changes.changes == "encoder":
        raise InputError(f"{changes.name} changes a model, not its inputs. Drop --condition.")
    refuse_writing_to_input(as_path(output), as_path(corpus))
    subset = open_subset(corpus, images, limit, [split])
    _, settings = preset_for(subset.corpus, preset)
    view = _view(subset, split, changes, settings, Wants(mask, has_photos, settings.crop), seed)
    if not len(view):
        raise InputError(
            f"{changes.name} applies to no photo: no {split} article has two different ones. "
            "Name another condition."
        )
    shaping = {"context", "text_encoder", "tagger", "detector", "probes"}
    selecting = settings.context.revisions(has_photo=has_photos).values()
    manifest = {
        "corpus": subset.corpus.name,
        "fingerprint": subset.corpus.fingerprint,
        "split": split,
        "limit": subset.limit,
        "samples": len(view),
        "condition": changes.name if has_photos else TEXT_ONLY,
        "seed": seed,
        "mask": mask,
        "captions": captions,
        "selection": settings.context.selection,
        "plugins": changes.plugins | settings.context.plugins,
        "settings": digest(
            settings.model_dump(mode="json", include=shaping), settings.crop, *selecting
        ),
    }
    return write_inputs(view, as_path(output), manifest, captions=captions)


def _view(
    subset: Subset, split: str, condition: Condition, preset: Preset, wants: Wants, seed: int
) -> View:
    annotators = annotators_for(preset, subset.corpus)
    reader = Reader(subset, preset.context, Subwords(preset.text_encoder).count, annotators)
    return View(split, wants, Step(condition, reader, preset.probes, seed))
