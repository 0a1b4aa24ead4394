"""One fit while it is being trained: its steps, its validations and its best weights."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from cutline.conditions.view import View
from cutline.encoders.runtime import Runtime
from cutline.models.checkpoint import save_weights
from cutline.models.description import Description, save_description
from cutline.models.loader import Batch, Request
from cutline.models.model import Model
from cutline.support import ranks, team
from cutline.support.errors import CutlineError
from cutline.support.files import derive_seed
from cutline.training.batches import BatchPlan
from cutline.training.gradients import Gradients
from cutline.training.optimizers import learning_rate, make_optimizer
from cutline.training.resuming import RESUME_FILE, Progress, load_state, save_state
from cutline.training.settings import TrainingSettings

SummedLoss = tuple[torch.Tensor, int]


class Diverged(CutlineError):
    """A fit's loss is not finite. The fits beside it are unharmed."""


class Trainee:
    def __init__(
        self,
        *,
        name: str,
        model: Model,
        description: Description,
        folder: Path,
        train: View,
        val: View,
        settings: TrainingSettings,
        runtime: Runtime,
    ) -> None:
        self.name = name
        self.model = model
        self.train = train
        self.val = val
        self.settings = settings
        self.plan = BatchPlan(train.entries, settings, description.seed)
        self._description = description
        self._folder = folder
        self._runtime = runtime
        self._optimizer = make_optimizer(model.module, settings)
        self._learned = self._optimizer.param_groups[0]["params"]
        self._gradients = Gradients(self._learned)
        self._progress = Progress()
        if (folder / RESUME_FILE).is_file():
            self._progress = load_state(folder / RESUME_FILE, model.module, self._optimizer)

    @property
    def step(self) -> int:
        return self._progress.step

    def is_validated_after(self, step: int) -> bool:
        """Counting from 0. It always is after the last."""
        rounds, steps = self.settings.validations, self.plan.steps
        return (step + 1) * rounds // steps > step * rounds // steps

    def requests(self, batch: Sequence[int]) -> list[Request]:
        """This process's parts of a batch, one for each round of accumulation."""
        rounds = self.settings.accumulation
        mine = np.array_split(batch, rounds * ranks.size())[ranks.rank() * rounds :][:rounds]
        return [(self.model, self.train, part.tolist()) for part in mine]

    def forward(self, parts: Sequence[Batch]) -> SummedLoss | None:
        """The last part's loss, after the others have added their gradients."""
        if not self.model.module.training:
            self.model.module.train()
        pending = None
        for number, samples in enumerate(parts, ranks.rank() * len(parts)):
            if not samples:  # a batch with fewer samples than parts
                break
            if pending:
                self._gradients.add(*pending)
            # Seeding by step makes dropout independent of other fits, and of any interruption.
            seed = derive_seed("step", self._description.seed, self.step) ^ number
            with self._runtime.seeded(seed), self._runtime.autocast():
                pending = self.model.loss(samples)
        return pending

    def learn(self, pending: SummedLoss | None) -> None:
        """Finish the step that `forward` began. Nothing here waits for the device."""
        if pending:
            self._gradients.add(*pending)
        self._progress.loss_since_validation[1] += self._gradients.settle()
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate(self.settings, self.step / self.plan.steps)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self._progress.step += 1

    def validation_requests(self) -> list[Request]:
        """This process's share. Evenly spread over the split where only part of it is used."""
        available = len(self.val)
        count = min(self.settings.validation_samples or available, available)
        size = math.ceil(self.settings.batch_size / (self.settings.accumulation * ranks.size()))
        return [
            (self.model, self.val, [index * available // count for index in batch])
            for batch in team.my_batches(count, size)
        ]

    @torch.no_grad()
    def validation_loss(self, samples: Batch) -> tuple[float, int]:
        self.model.module.eval()
        with self._runtime.autocast():
            total, count = self.model.loss(samples)
        return total.item(), count

    def record_validation(self, loss: float) -> dict[str, float]:
        self._count_losses()
        self._require_finite(loss)
        history, (total, count) = self._progress.history, self._progress.loss_since_validation
        if all(loss < earlier["val_loss"] for earlier in history):
            team.led(lambda: save_weights(self.model, self._folder))
        losses = {"train_loss": total / count, "val_loss": loss}
        history.append({"step": self.step, **losses})
        self._progress.loss_since_validation = [0.0, 0.0]
        return losses

    def finish(self) -> None:
        history = self._progress.history
        best = min(history, key=lambda record: record["val_loss"])
        training = self._description.training | {"best_step": best["step"], "losses": history}
        description = self._description.model_copy(update={"training": training})
        team.led(lambda: save_description(description, self._folder))
        (self._folder / RESUME_FILE).unlink(missing_ok=True)

    def save_for_resuming(self) -> None:
        self._count_losses()
        # A gradient can overflow while the loss is still finite, and spoil the weights unseen.
        self._require_finite(torch.nn.utils.get_total_norm(self._learned, math.inf).item())
        path = self._folder / RESUME_FILE
        team.led(lambda: save_state(path, self.model.module, self._optimizer, self._progress))

    def _count_losses(self) -> None:
        for loss in self._gradients.take_losses():
            self._progress.loss_since_validation[0] += loss
        self._require_finite(self._progress.loss_since_validation[0])

    def _require_finite(self, value: float) -> None:
        if not math.isfinite(value):
            raise Diverged(
                f"{self.name}: the loss became {value} by step {self.step}. Its last checkpoint is "
                "untouched. Lower training.learning_rate. For `train`, give a new -o. In a study, "
                f'set it under [models."{self._description.name}"], so that only that model starts '
                "afresh."
            )
