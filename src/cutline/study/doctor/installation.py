"""Versions, resources, caches and downloads. No library of tensors is imported for them."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Literal

from cutline.core.errors import CutlineError, described
from cutline.core.version import __version__

REINSTALL = "Install cutline again, in a new virtual environment."
SHOWN = ("CUDA_VISIBLE_DEVICES", "HF_HUB_OFFLINE", "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")
"""The only variables whose values are shown, since any other may hold a secret."""
PRESETS = ("demo", "cpu")
LITTLE_DISK = 5e9


@dataclass(frozen=True)
class Check:
    name: str
    status: Literal["ok", "note", "failed"]
    """A `note` is something missing that cutline can do without, or will fetch."""
    found: str
    remedy: str | None = None


@dataclass(frozen=True, kw_only=True)
class Checkup:
    """This machine, and whether cutline works on it."""

    ok: bool
    """No check failed."""
    device: str | None
    """None if there is no usable one."""
    precision: str | None
    tagger: str | None
    versions: dict[str, str | None]
    """None for a library that is not installed."""
    caches: dict[str, str]
    checks: tuple[Check, ...]


@contextmanager
def checking(name: str, checks: list[Check], remedy: str) -> Iterator[None]:
    """Any error in the block becomes a failed check. cutline's own come with their remedy."""
    try:
        yield
    except CutlineError as error:
        checks.append(Check(name, "failed", str(error)))
    except Exception as error:
        checks.append(Check(name, "failed", described(error), remedy))


class Installation:
    def __init__(self) -> None:
        self.versions: dict[str, str | None] = {"cutline": __version__}
        self.versions["python"] = platform.python_version()
        self.caches: dict[str, str] = {}
        self.checks: list[Check] = []
        parts = {
            "Machine": self._machine,
            "Libraries": self._libraries,
            "Cache": self._cache,
            "Downloads": self._downloads,
        }
        for name, part in parts.items():
            with checking(name, self.checks, REINSTALL):
                self.checks.extend(part())

    def _machine(self) -> Iterator[Check]:
        from cutline.core.resources import cores, free_memory

        found = [platform.platform(), f"{cores()} cores", f"{free_memory() / 1e9:.1f} GB free"]
        found += [f"{name}={os.environ[name]}" for name in SHOWN if name in os.environ]
        yield Check("Machine", "ok", ", ".join(found))

    def _libraries(self) -> Iterator[Check]:
        from packaging.requirements import Requirement

        unmet = []
        for needed in map(Requirement, metadata.requires("cutline") or ()):
            if needed.marker and not needed.marker.evaluate({"extra": ""}):
                continue
            self.versions[needed.name] = None
            with suppress(metadata.PackageNotFoundError):
                self.versions[needed.name] = metadata.version(needed.name)
            version = self.versions[needed.name]
            if not (version and needed.specifier.contains(version, prereleases=True)):
                found = f"{needed.name} is {version or 'not installed'}"
                unmet.append(Check("Libraries", "failed", found, f"Run `pip install '{needed}'`."))
        yield from unmet or [Check("Libraries", "ok", "all are of versions that cutline supports")]

    def _cache(self) -> Iterator[Check]:
        from cutline.core.files import cache_folder
        from cutline.core.locks import locked

        folder, remedy = cache_folder(), "Set CUTLINE_CACHE to a writable folder with room."
        self.caches["cutline"] = str(folder)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as ours, locked(Path(ours) / "lock"):
                free = shutil.disk_usage(folder).free
        except OSError as error:
            yield Check("Cache", "failed", f"{folder}: {error.strerror}", remedy)
            return
        found = f"{folder}, {free / 1e9:,.1f} GB free"
        if free < LITTLE_DISK:
            yield Check("Cache", "note", found, remedy)
        else:
            yield Check("Cache", "ok", found)

    def _downloads(self) -> Iterator[Check]:
        from huggingface_hub.constants import HF_HUB_CACHE

        from cutline.conditions.detector import Annotators
        from cutline.core import hub
        from cutline.metrics.taggers import NEWSROOM
        from cutline.study.grid import trials_of
        from cutline.study.preset import load_preset

        self.caches["models"] = HF_HUB_CACHE
        yield Check("Downloads", "ok", f"kept in {HF_HUB_CACHE}")
        for name in PRESETS:
            preset = load_preset(name)
            trials = trials_of(preset, [0], Annotators(NEWSROOM))
            needed = [model for trial in trials for model in trial.fit.blueprint.hub_models]
            if preset.covers_people and name != "demo":  # the newsroom has its own boxes
                needed.append(preset.detector.name)
            if absent := [m for m in dict.fromkeys(needed) if not hub.local_folder(m)]:
                remedy = f"They are fetched on first use, or by `{download_command(name)}`."
                yield Check(f"Preset {name}", "note", f"lacks {', '.join(absent)}", remedy)
            else:
                yield Check(f"Preset {name}", "ok", "its models are downloaded")


def download_command(preset: str) -> str:
    return f"cutline study --download --preset {preset}"
