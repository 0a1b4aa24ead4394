"""Versions, resources, caches and downloads. No library of tensors is imported for them."""

import os
import platform
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from cutline.checkup.result import Check, checking
from cutline.support.version import __version__

REINSTALL = "Install cutline again, in a new virtual environment."
SHOWN = ("CUDA_VISIBLE_DEVICES", "HF_HUB_OFFLINE", "OMP_NUM_THREADS", "SLURM_CPUS_PER_TASK")
"""The only variables whose values are shown, since any other may hold a secret."""
PRESETS = ("demo", "cpu")
LITTLE_DISK = 5e9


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
        from cutline.support.resources import cores, free_memory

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
        from cutline.support.file_lock import locked
        from cutline.support.files import cache_folder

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
        yield (
            Check("Cache", "note", found, remedy)
            if free < LITTLE_DISK
            else Check("Cache", "ok", found)
        )

    def _downloads(self) -> Iterator[Check]:
        from huggingface_hub.constants import HF_HUB_CACHE

        from cutline.annotate.annotators import Annotators
        from cutline.annotate.taggers import NEWSROOM
        from cutline.study.grid import trials_of
        from cutline.study.preset import load_preset
        from cutline.support import hub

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
