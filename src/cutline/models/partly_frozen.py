"""A model whose checkpoints hold only what training changes."""

from typing import Any

from torch import nn

from cutline.models.model import Model


class PartlyFrozen(nn.Module, Model):
    can_score = True

    def __init__(self) -> None:
        super().__init__()
        self.register_state_dict_post_hook(_drop_frozen)
        self.register_load_state_dict_post_hook(_excuse_frozen)


def _trained(model: nn.Module) -> set[str]:
    named = model.named_parameters(remove_duplicate=False)
    return {name for name, weight in named if weight.requires_grad}


def _drop_frozen(model: nn.Module, weights: dict[str, Any], *_: Any) -> None:
    for name in weights.keys() - _trained(model):
        del weights[name]


def _excuse_frozen(model: nn.Module, keys: Any) -> None:
    keys.missing_keys[:] = _trained(model).intersection(keys.missing_keys)
