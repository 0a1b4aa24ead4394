"""Any timm or Hugging Face image backbone, as a function from pixels to a grid of vectors."""

import inspect
import json
from pathlib import Path
from typing import Any

from torch import Tensor, nn

from cutline.support import hub
from cutline.support.errors import InputError
from cutline.support.pretrained import load_pretrained

PREPROCESSOR = "preprocessor_config.json"


class Backbone(nn.Module):
    """Maps (batch, 3, size, size) to (batch, regions, width), row by row, with no class token."""

    mean: tuple[float, ...]
    deviation: tuple[float, ...]


def load_backbone(name: str, size: int, *, is_random: bool = False) -> Backbone:
    """With `is_random`, the same architecture under its library's default initialisation."""
    folder = hub.fetch(name)
    config = _read_json(folder / "config.json")
    if config.get("mask_ratio"):
        raise InputError(f"{name} drops patches at random. Name a fine-tuned or timm version.")
    if "pretrained_cfg" in config:
        return _TimmBackbone(folder, config["pretrained_cfg"], size, is_random)
    return _HuggingFaceBackbone(name, size, is_random)


def _read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except ValueError as error:
        raise InputError.at(path, None, f"damaged ({error}). Download it again.") from None


class _TimmBackbone(Backbone):
    def __init__(self, folder: Path, config: dict[str, Any], size: int, is_random: bool) -> None:
        import timm

        super().__init__()
        resize = {"img_size": size} if config.get("fixed_input_size") else {}
        # By its file, since timm hands whatever it finds in a folder to `torch.load`.
        weights = {"source": "", "file": str(folder / "model.safetensors")}
        self.network = timm.create_model(
            f"local-dir:{folder}",
            pretrained=not is_random,
            pretrained_cfg_overlay=weights,
            **resize,
        )
        self.mean, self.deviation = tuple(config["mean"]), tuple(config["std"])

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.network.forward_features(pixels)
        if features.ndim == 3:
            return features[:, getattr(self.network, "num_prefix_tokens", 0) :]
        if getattr(self.network, "output_fmt", "NCHW") == "NHWC":
            return features.flatten(1, 2)
        return features.flatten(2).mT


class _HuggingFaceBackbone(Backbone):
    def __init__(self, name: str, size: int, is_random: bool) -> None:
        super().__init__()
        model = load_pretrained(name)
        if is_random:
            model = type(model)(model.config)
        self.network = getattr(model, "vision_model", model)  # CLIP and its kin have two towers
        arguments = inspect.signature(self.network.forward).parameters
        if "pixel_values" not in arguments:
            raise InputError(f"{name} is not an image backbone. Try microsoft/resnet-50.")
        path = hub.fetch_with(name, PREPROCESSOR) / PREPROCESSOR
        settings = _read_json(path)
        if not (settings.get("image_mean") and settings.get("image_std")):
            raise InputError.at(path, None, "add the model's image_mean and image_std.")
        self.mean, self.deviation = tuple(settings["image_mean"]), tuple(settings["image_std"])
        self._options = (
            {"interpolate_pos_encoding": True} if "interpolate_pos_encoding" in arguments else {}
        )
        patch = getattr(self.network.config, "patch_size", None)
        self._patches = (size // patch) ** 2 if isinstance(patch, int) else 0

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.network(pixel_values=pixels, **self._options).last_hidden_state
        if features.ndim == 4:
            return features.flatten(2).mT
        return features[:, -self._patches :]  # class and register tokens come first
