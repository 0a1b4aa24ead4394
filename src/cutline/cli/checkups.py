"""The command `doctor`."""

import json
import textwrap
from dataclasses import asdict

import cutline
from cutline.cli import options
from cutline.support.errors import CutlineError


def doctor_command(device: options.Device = None, as_json: options.AsJson = False) -> None:
    """Check the installation and the device. A bug report starts with what this prints."""
    checkup = cutline.doctor(device=device)
    if as_json:
        print(json.dumps(asdict(checkup), indent=2))
    else:
        versions = " ".join(f"{name}={version}" for name, version in checkup.versions.items())
        print(textwrap.fill(versions, 100, break_on_hyphens=False), end="\n\n")
        width = max(len(check.name) for check in checkup.checks)
        for check in checkup.checks:
            print(f"{check.status:<8}{check.name:<{width}}  {check.found}")
            if check.remedy:
                print(f"{'':<{8 + width}}  {check.remedy}")
    if not checkup.ok:
        failed = dict.fromkeys(check.name for check in checkup.checks if check.status == "failed")
        raise CutlineError(f"these checks failed: {', '.join(failed)}.")
