"""A checkpoint's own ResNet, whose batch-norm statistics moved in training, as a timm folder."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors.torch import save_file
from torch import Tensor

from cutline.models.released.tensors import Tensors
from cutline.support import hub
from cutline.support.files import atomic_path, write_json

ARCHITECTURE = "resnet152"
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
EXPANSION, USUAL_BASE_WIDTH = 4, 64
UNUSED = r"resnet\.(fc\.(weight|bias)|.*\.num_batches_tracked)"


class ResNet(NamedTuple):
    arguments: dict[str, Any]
    weights: dict[str, Tensor]
    width: int

    def save(self, folder: Path) -> None:
        with atomic_path(folder / hub.WEIGHTS) as scratch:
            save_file(self.weights, scratch)
        config = {"architecture": ARCHITECTURE, "model_args": self.arguments, "num_classes": 0}
        write_json(folder / hub.CONFIG, config | {"pretrained_cfg": IMAGENET})


def take_resnet(tensors: Tensors) -> ResNet:
    """timm's ResNet is torchvision's, layer for layer and name for name."""
    import timm

    stages = [f"resnet.layer{stage}" for stage in range(1, 5)]
    widths = [tensors.size(f"{stage}.0.conv3.weight") for stage in stages]
    narrowed = tensors.size(f"{stages[-1]}.0.conv1.weight")
    arguments = {
        "layers": [tensors.count(stage) for stage in stages],
        "channels": [width // EXPANSION for width in widths],
        "base_width": USUAL_BASE_WIDTH * EXPANSION * narrowed // widths[-1],
        "num_classes": 0,
    }
    with torch.device("meta"):
        needed = timm.create_model(ARCHITECTURE, **arguments).state_dict()
    tensors.ignore(UNUSED)
    shapes = {f"resnet.{k}": v.shape for k, v in needed.items() if v.is_floating_point()}
    weights = {key.removeprefix("resnet."): one for key, one in tensors.take(shapes).items()}
    counters = {key: torch.tensor(0) for key in needed.keys() - weights.keys()}
    return ResNet(arguments, weights | counters, widths[-1])
