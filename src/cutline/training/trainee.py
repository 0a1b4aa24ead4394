"""One fit while it is being trained: its optimiser, its best weights and its resume file."""

import json
import math
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file

from cutline.conditions.view import View
from cutline.encoders.runtime import Runtime
from cutline.models.building import Model, loss_of
from cutline.models.checkpoint import save_weights
from cutline.models.description import Description, save_description
from cutline.models.news_captioner import NewsCaptioner
from cutline.support.errors import CutlineError, InputError
from cutline.support.files import atomic_path, derive_seed
from cutline.training.batches import BatchPlan
from cutline.training.optimizers import learning_rate, make_optimizer
from cutline.training.settings import TrainingSettings

RESUME_FILE = "resume.safetensors"
RESUME_FORMAT_VERSION = 1
TINY_PARAMETERS = 1_000_000


class Trainee:
    def __init__(
        self,
        *,
        model: Model,
        description: Description,
        folder: Path,
        train: View,
        val: View,
        settings: TrainingSettings,
        runtime: Runtime,
    ) -> None:
        self.model = model
        self.train = train
        self.val = val
        self.step = 0
        self.plan = BatchPlan(train.entries, settings, description.seed)
        self.is_tiny = (
            isinstance(model, NewsCaptioner)
            and runtime.device.type == "cpu"
            and sum(weight.numel() for weight in model.decoder.parameters()) < TINY_PARAMETERS
        )
        self._description = description
        self._folder = folder
        self._settings = settings
        self._runtime = runtime
        self._optimizer = make_optimizer(model, settings)
        self._history: list[dict[str, float]] = []
        self._loss_since_validation = [0.0, 0.0]  # its sum, and the tokens it is over
        if (folder / RESUME_FILE).is_file():
            self._resume()

    @property
    def is_due_for_validation(self) -> bool:
        rounds, steps = self._settings.validations, self.plan.steps
        return self.step * rounds // steps > (self.step - 1) * rounds // steps

    def encode_batch(self) -> None:
        """Run the frozen encoders on this step's batch, which `forward` then finds ready."""
        if isinstance(self.model, NewsCaptioner):
            self.model.contexts.frozen(self.train.batch(self.plan.batch(self.step)))

    def forward(self) -> tuple[torch.Tensor, int]:
        samples = self.train.batch(self.plan.batch(self.step))
        # Seeding by step makes dropout independent of other fits, and of any interruption.
        self._runtime.seed(derive_seed("step", self._description.seed, self.step))
        if not self.model.training:
            self.model.train()
        with self._runtime.autocast():
            return loss_of(self.model, samples)

    def learn(self, summed_loss: tuple[torch.Tensor, int]) -> float:
        """Finish the step that `forward` began, and give its mean loss."""
        total, count = summed_loss
        loss = total / count
        value = self._finite(loss.item())
        loss.backward()
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate(self._settings, self.step / self.plan.steps)
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.step += 1
        self._loss_since_validation[0] += value * count
        self._loss_since_validation[1] += count
        return value

    def validation_batches(self) -> list[list[int]]:
        """Evenly spread over the split where only part of it is used."""
        size, available = self._settings.batch_size, len(self.val)
        count = min(self._settings.validation_samples or available, available)
        indices = [index * available // count for index in range(count)]
        return [indices[start : start + size] for start in range(0, count, size)]

    @torch.no_grad()
    def validation_loss(self, indices: list[int]) -> tuple[float, int]:
        self.model.eval()
        with self._runtime.autocast():
            total, count = loss_of(self.model, self.val.batch(indices))
        return total.item(), count

    def record_validation(self, loss: float) -> None:
        self._finite(loss)
        if all(loss < earlier["val_loss"] for earlier in self._history):
            save_weights(self.model, self._folder)
        total, count = self._loss_since_validation
        self._history.append({"step": self.step, "train_loss": total / count, "val_loss": loss})
        self._loss_since_validation = [0.0, 0.0]

    def finish(self) -> None:
        best = min(self._history, key=lambda record: record["val_loss"])
        training = self._description.training | {"best_step": best["step"], "losses": self._history}
        save_description(self._description.model_copy(update={"training": training}), self._folder)
        (self._folder / RESUME_FILE).unlink(missing_ok=True)

    def save_for_resuming(self) -> None:
        tensors = {f"model/{name}": value for name, value in self.model.state_dict().items()}
        for index, moments in self._optimizer.state_dict()["state"].items():
            tensors |= {f"optimizer/{index}/{name}": value for name, value in moments.items()}
        progress = {
            "format_version": RESUME_FORMAT_VERSION,
            "step": self.step,
            "history": self._history,
            "loss_since_validation": self._loss_since_validation,
        }
        # Copies, because safetensors refuses tied weights.
        copies = {name: value.to("cpu", copy=True).contiguous() for name, value in tensors.items()}
        with atomic_path(self._folder / RESUME_FILE) as scratch:
            save_file(copies, scratch, {"progress": json.dumps(progress)})

    def _resume(self) -> None:
        path = self._folder / RESUME_FILE
        weights, optimizer = {}, self._optimizer.state_dict()
        try:
            with safe_open(path, "pt") as file:
                progress = json.loads(file.metadata()["progress"])
                if progress["format_version"] > RESUME_FORMAT_VERSION:
                    raise InputError.at(path, None, "a newer cutline wrote this. Upgrade cutline.")
                for key in file.keys():  # noqa: SIM118 (not a dict)
                    part, _, name = key.partition("/")
                    if part == "model":
                        weights[name] = file.get_tensor(key)
                    else:
                        index, _, moment = name.partition("/")
                        optimizer["state"].setdefault(int(index), {})[moment] = file.get_tensor(key)
        except SafetensorError as error:
            raise InputError.at(path, None, "damaged. Delete it to train afresh.") from error
        self.model.load_state_dict(weights)
        self._optimizer.load_state_dict(optimizer)
        self.step, self._history = progress["step"], progress["history"]
        self._loss_since_validation = progress["loss_since_validation"]

    def _finite(self, loss: float) -> float:
        if not math.isfinite(loss):
            raise CutlineError(
                f"{self._folder.name}: the loss became {loss} at step {self.step}. Its last "
                "checkpoint is untouched. Lower training.learning_rate and run again."
            )
        return loss
