"""Where tensors live, and at what precision."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

import psutil
import torch

from cutline.encoders.settings import Precision
from cutline.support import ranks
from cutline.support.errors import InputError
from cutline.support.pretrained import RANDOM_STATE


@dataclass(frozen=True)
class Runtime:
    device: torch.device
    uses_bf16: bool

    @classmethod
    def choose(cls, device: str | None = None, precision: Precision = "auto") -> "Runtime":
        best = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        try:
            chosen = torch.device(device or best)
            if chosen.type != "cpu" and chosen.index is None and ranks.size() > 1:
                chosen = torch.device(chosen.type, ranks.local_rank())
            torch.empty(1, device=chosen)
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(
                f"Device {device!r} is not usable here. Leave out --device to use {best}."
            ) from error
        runtime = cls(chosen, precision == "bf16" or (precision == "auto" and _has_bf16(chosen)))
        runtime.make_current()
        return runtime

    def make_current(self) -> None:
        """For this thread. Seeds and annotators go to the current device."""
        if self.device.type != "cpu" and self.device.index is not None:
            torch.accelerator.set_device_index(self.device.index)

    def free_bytes(self) -> int:
        if self.device.type == "cuda":
            torch.cuda.empty_cache()
            return torch.cuda.mem_get_info(self.device)[0]
        return psutil.virtual_memory().available  # which Apple's GPU shares

    @property
    def feature_dtype(self) -> torch.dtype:
        """Frozen features are always rounded to this, so that a cache changes no result."""
        return torch.bfloat16 if self.uses_bf16 else torch.float16

    @property
    def compute_dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.uses_bf16 else torch.float32

    def autocast(self) -> AbstractContextManager[object]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.uses_bf16)

    def seed(self, seed: int) -> None:
        # torch.manual_seed visits every backend, which is slow enough to show in small fits.
        torch.default_generator.manual_seed(seed)
        if self.device.type != "cpu":
            torch.get_device_module(self.device).manual_seed(seed)

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """No other thread draws a random number meanwhile."""
        with RANDOM_STATE:
            self.seed(seed)
            yield

    def __str__(self) -> str:
        return f"{self.device}, {'bf16' if self.uses_bf16 else 'fp32'}"


def _has_bf16(device: torch.device) -> bool:
    """True only where it is faster than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type != "cpu" or not torch.cpu._is_avx512_bf16_supported():
        return False
    # Xeons with fp16 leave fast bf16 to AMX. Where a virtual machine hides that, fp32 is faster.
    return torch.cpu._is_amx_tile_supported() or not torch.ops.mkldnn._is_mkldnn_fp16_supported()
