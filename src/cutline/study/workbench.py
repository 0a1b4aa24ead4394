"""Training fits and writing their captions, over one corpus and one set of shared encoders."""

import gc
from collections.abc import Sequence
from functools import cache
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any

from cutline.annotate.annotators import Annotators
from cutline.captioning.loop import Assignment, caption_together
from cutline.conditions.context import ContextSettings
from cutline.conditions.registry import CONDITIONS
from cutline.conditions.source import Reader, Subset
from cutline.conditions.view import View
from cutline.encoders.shelf import Shelf
from cutline.models.building import Model, build_model, revisions, wants_of
from cutline.models.description import Description, is_finished, read_description, save_description
from cutline.models.news_captioner import NewsCaptioner
from cutline.models.settings import Blueprint, CaptionerSettings
from cutline.models.vocabulary import Kept, Vocabulary
from cutline.study.grid import Fit
from cutline.study.job import Job
from cutline.study.scheduling import within_budget
from cutline.support import ranks, team
from cutline.support.files import derive_seed, digest
from cutline.support.memory import memory_remedy
from cutline.support.progress import progress
from cutline.training.footprint import Footprint, lockstep_budget
from cutline.training.loop import train_together
from cutline.training.trainee import Trainee

RECIPE_VERSION = 1
"""Raised by any change to code or defaults that alters what a fit learns, so that runs retrain."""
NOT_IN_KEY: dict[str, Any] = {
    "captioner": {
        "decoding": True,
        "text_encoder": True,
        "word_vectors": True,
        "pretrained": {"name"},
    },
    "image_encoder": {"name"},
    "tagger": True,
    "detector": True,
}
"""Decoding needs no retraining, and named parts count by their content, wherever they lie."""
SHAPES_A_MODEL = {"captioner", "image_encoder", "is_image_encoder_random"}
SAMPLES_ENCODED_TOGETHER = 16
CALIBRATION_PHOTOS = 128


class Workbench:
    def __init__(
        self, subset: Subset, annotators: Annotators, shelf: Shelf, job: Job | None = None
    ) -> None:
        self.job = job or Job()
        self.subset = subset
        self.annotators = annotators
        self.shelf = shelf
        self._reader = cache(self._make_reader)
        self._vocabulary = cache(self._make_vocabulary)
        self._revisions: dict[str, dict[str, str]] = {}
        self._footprints: dict[str, Footprint] = {}

    def reader(self, captioner: CaptionerSettings) -> Reader:
        return self._reader(captioner.text_encoder, captioner.context)

    def vocabulary(self, blueprint: Blueprint) -> Kept | None:
        captioner = blueprint.captioner
        is_cut = captioner.decoder.vocabulary == "captions"
        is_ours = not (captioner.factory or captioner.pretrained)
        return self._vocabulary(captioner.text_encoder) if is_cut and is_ours else None

    def revisions(self, blueprint: Blueprint) -> dict[str, str]:
        key = blueprint.model_dump_json()
        if key not in self._revisions:
            self._revisions[key] = revisions(blueprint)
        return self._revisions[key]

    def record(self, fit: Fit) -> dict[str, Any]:
        """The data and settings that a fit is trained with."""
        detects = fit.blueprint.detector and not self.subset.corpus.supplies_boxes
        return {
            "corpus": self.subset.corpus.fingerprint,
            "limit": self.subset.limit,
            "settings": fit.training.model_dump(mode="json"),
            "tagger": self.annotators.tagger.signature if fit.blueprint.tagger else None,
            "detector": self.annotators.detector.signature if detects else None,
        }

    def key(self, fit: Fit) -> str:
        """Changes whenever the fit would have to be trained again."""
        # Defaults are left out, so that a setting added in a later release retrains nothing.
        blueprint = fit.blueprint.model_dump(mode="json", exclude=NOT_IN_KEY, exclude_defaults=True)
        training = fit.training.model_dump(
            mode="json", exclude={"accumulation"}, exclude_defaults=True
        )
        record = self.record(fit) | {"settings": training}
        parts = list(self.revisions(fit.blueprint).values())
        return digest(RECIPE_VERSION, blueprint, fit.condition, fit.seed, parts, record)

    def refresh(self, fit: Fit, folder: Path) -> None:
        """Bring a trained model up to date with what needs no retraining: decoding, and paths."""
        if ranks.is_leader() and is_finished(folder):
            stored = read_description(folder)
            if stored.blueprint != fit.blueprint:
                changes = {"blueprint": fit.blueprint, "revisions": self.revisions(fit.blueprint)}
                save_description(stored.model_copy(update=changes), folder)

    def view(
        self,
        model: Model,
        blueprint: Blueprint,
        split: str,
        condition: str,
        seed: int,
        *,
        has_targets: bool = False,
    ) -> View:
        wants = wants_of(model, blueprint, has_targets=has_targets)
        return View(self.reader(blueprint.captioner), split, CONDITIONS[condition], wants, seed)

    def footprint(self, fit: Fit) -> Footprint:
        key = fit.blueprint.model_dump_json(include=SHAPES_A_MODEL)
        if key not in self._footprints:
            kept = self.vocabulary(fit.blueprint)
            self._footprints[key] = Footprint.of(build_model(fit.blueprint, kept, self.shelf, 0))
            self.clear()
        return self._footprints[key]

    def clear(self) -> None:
        """Free what the models that were last in use have left."""
        self.shelf.forget_random_images()
        gc.collect()  # weight normalisation ties a model into cycles

    def lockstep_groups(self, fits: Sequence[Fit]) -> list[list[Fit]]:
        if len(fits) == 1:
            return [list(fits)]
        with memory_remedy("Use a smaller model or a larger device"):
            sizes = {fit.name: self.footprint(fit).while_training for fit in fits}
        # Measured now that the frozen encoders are loaded.
        budget = min(team.gather(lockstep_budget(self.shelf, self.job.memory_gb)))
        return within_budget(fits, lambda fit: sizes[fit.name], budget)

    def train(self, fits_and_folders: Sequence[tuple[Fit, Path]], label: str) -> None:
        remedy = "In the preset, raise training.accumulation, or lower memory_gb or cache_gb"
        with memory_remedy(remedy), self.job.trackers.run() as log:
            trainees = [self.trainee(fit, folder) for fit, folder in fits_and_folders]
            if fresh := [trainee for trainee in trainees if trainee.step == 0]:
                self._prepare([(t.model, view) for t in fresh for view in (t.train, t.val)])
            train_together(trainees, self.shelf, label, self.job.pacing, log)

    def caption(self, assignments: Sequence[Assignment]) -> None:
        with memory_remedy("In the preset, lower decoding.batch_size, memory_gb or cache_gb"):
            caption_together(assignments, self.shelf, self.job.pacing)

    def trainee(self, fit: Fit, folder: Path) -> Trainee:
        blueprint, kept = fit.blueprint, self.vocabulary(fit.blueprint)
        model = build_model(blueprint, kept, self.shelf, derive_seed("weights", fit.seed))
        train, val = (
            self.view(model, blueprint, split, fit.condition, fit.seed, has_targets=True)
            for split in ("train", "val")
        )
        if blueprint.is_image_encoder_random and isinstance(model, NewsCaptioner):
            spread = range(0, len(train), -(-len(train) // CALIBRATION_PHOTOS))
            model.contexts.calibrate(train.batch(spread))
        description = Description(
            name=fit.model,
            blueprint=blueprint,
            condition=fit.condition,
            seed=fit.seed,
            revisions=self.revisions(blueprint),
            training=self.record(fit) | {"runtime": str(self.shelf.runtime)},
            vocabulary=kept,
        )
        return Trainee(
            name=fit.name,
            model=model,
            description=description,
            folder=folder,
            train=train,
            val=val,
            settings=fit.training,
            runtime=self.shelf.runtime,
        )

    def _prepare(self, models_and_views: Sequence[tuple[Model, View]]) -> None:
        """Annotate, and encode what the cache can hold, so that training's pace is steady."""
        shares = [
            [(model, view, batch) for batch in team.my_batches(len(view), SAMPLES_ENCODED_TOGETHER)]
            for model, view in models_and_views
        ]
        # Views take turns, which keeps the time remaining honest when some only hit the cache.
        requests = list(filter(None, chain.from_iterable(zip_longest(*shares))))
        with progress("Preparing inputs", sum(len(batch) for *_, batch in requests)) as advance:
            for model, view, indices in requests:
                if self.job.pacing.is_out_of_time:
                    break
                encodes = isinstance(model, NewsCaptioner) and not self.shelf.cache.is_full
                if encodes or view.is_annotated:
                    batch = view.batch(indices)
                    if isinstance(model, NewsCaptioner):
                        model.contexts.encode_ahead(batch)
                advance(len(indices))
        self.job.pacing.stop_if_out_of_time()

    def _make_reader(self, text_encoder: str, context: ContextSettings) -> Reader:
        count_tokens = self.shelf.subwords(text_encoder).count
        return Reader(self.subset, context, count_tokens, self.annotators)

    def _make_vocabulary(self, text_encoder: str) -> Kept | None:
        corpus, entries = self.subset.corpus, self.subset.entries["train"]
        captions = (corpus.sample(entry.id).caption for entry in entries)
        return Vocabulary.of_captions(self.shelf.subwords(text_encoder), captions).kept
