"""The paper's optimiser and schedule, and the pair that suits small models."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import nn
from torch.optim.adamw import adamw

from cutline.training.settings import TrainingSettings

BETAS = (0.9, 0.98)
EPSILON = 1e-6
LATE_STEP = 1e6
FUSED_ON = ("cpu", "cuda", "mps", "xpu")


class BertAdam(torch.optim.Optimizer):
    """Adam with no bias correction, decoupled decay, and each gradient clipped on its own."""

    def __init__(
        self, parameters: Iterable[nn.Parameter], lr: float, weight_decay: float, clip: float
    ) -> None:
        super().__init__(parameters, {"lr": lr, "weight_decay": weight_decay, "clip": clip})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            parameters = [parameter for parameter in group["params"] if parameter.grad is not None]
            gradients = [parameter.grad for parameter in parameters]
            for parameter in parameters:
                if not self.state[parameter]:
                    self.state[parameter]["mean"] = torch.zeros_like(parameter)
                    self.state[parameter]["square"] = torch.zeros_like(parameter)
            means = [self.state[parameter]["mean"] for parameter in parameters]
            squares = [self.state[parameter]["square"] for parameter in parameters]

            norms = torch.stack(torch._foreach_norm(gradients))
            scales = (group["clip"] / (norms + 1e-6)).clamp(max=1)
            torch._foreach_mul_(gradients, scales.unbind())
            # AdamW's bias correction fades with the step, so at a late one it is this update.
            # Only the fused kernel reads the step on the device.
            fused = norms.device.type in FUSED_ON
            where = norms.device if fused else "cpu"
            steps = torch.full(norms.shape, LATE_STEP, device=where).unbind()
            adamw(
                *(parameters, gradients, means, squares, [], list(steps)),
                fused=fused,
                amsgrad=False,
                maximize=False,
                beta1=BETAS[0],
                beta2=BETAS[1],
                eps=EPSILON,
                lr=group["lr"],
                weight_decay=group["weight_decay"],
            )


def make_optimizer(model: nn.Module, settings: TrainingSettings) -> torch.optim.Optimizer:
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if settings.optimizer == "bert_adam":
        return BertAdam(parameters, settings.learning_rate, settings.weight_decay, settings.clip)
    fused = all(parameter.device.type in FUSED_ON for parameter in parameters)
    optimizer = torch.optim.AdamW(
        parameters, settings.learning_rate, BETAS, weight_decay=settings.weight_decay, fused=fused
    )

    def clip(*_: object) -> None:
        nn.utils.clip_grad_norm_(parameters, settings.clip)

    optimizer.register_step_pre_hook(clip)
    return optimizer


def learning_rate(settings: TrainingSettings, completed: float) -> float:
    """The rate once a share `completed` of the steps is done."""
    if completed < settings.warmup:
        level = completed / settings.warmup
    else:
        level = max(0.0, (1 - completed) / (1 - settings.warmup))
    if settings.schedule == "one_cycle":
        level = (1 - math.cos(math.pi * level)) / 2
    return settings.learning_rate * level
