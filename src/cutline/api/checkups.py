"""`cutline doctor`."""

import os
from dataclasses import replace

from cutline.checkup.installation import Installation
from cutline.checkup.result import Checkup
from cutline.checkup.trial import in_own_process
from cutline.support.progress import notice


def doctor(*, device: str | None = None) -> Checkup:
    """Describe this installation, and try each of the paper's models on `device` against the CPU.

    It uses no network. What is broken is reported, and never raised.
    """
    notice("Trying a tiny model of each family.")
    installed, tried = Installation(), in_own_process(device)
    checks = [*installed.checks, *tried.checks]
    return Checkup(
        ok=all(check.status != "failed" for check in checks),
        device=tried.device,
        precision=tried.precision,
        tagger=tried.tagger,
        versions=installed.versions,
        caches={name: _shareable(path) for name, path in installed.caches.items()},
        checks=tuple(replace(check, found=_shareable(check.found)) for check in checks),
    )


def _shareable(text: str) -> str:
    """A home folder has its owner's name."""
    home = os.path.expanduser("~")  # noqa: PTH111 (Path's raises for a user who has none)
    return text.replace(home + os.sep, "~" + os.sep)
