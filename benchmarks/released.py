"""Running a command as this checkout and as the first release, for a ratio from one run."""

import io
import os
import resource
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

RELEASE = "cc8ad53"
ROOT = Path(__file__).resolve().parents[1]


class Timed(NamedTuple):
    clock: float
    cpu: float
    output: str
    """Standard output and standard error together."""


@contextmanager
def versions() -> Iterator[dict[str, Path]]:
    """The `src` folder of each."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
        yield {RELEASE: Path(folder) / "src", "now": ROOT / "src"}


def timed(source: Path, *arguments: object, environment: Mapping[str, str] | None = None) -> Timed:
    """Python with these arguments, and with an annotation cache of its own."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    with tempfile.TemporaryDirectory() as cache:
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env={**os.environ, "PYTHONPATH": str(source), "CUTLINE_CACHE": cache}
            | dict(environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    if done.returncode:
        raise RuntimeError(done.stdout[-2000:])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Timed(time.perf_counter() - started, cpu, done.stdout)
