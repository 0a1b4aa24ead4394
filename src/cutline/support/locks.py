"""Locks that the system frees when their process dies, however it dies."""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cutline.support import team
from cutline.support.errors import CutlineError

LOCKS = ".locks"


@contextmanager
def held(folder: Path, name: str, refusal: str | None = None) -> Iterator[None]:
    """The leader holds it for all. With no `refusal` to raise, it waits for its turn."""
    with ExitStack() as stack:

        def acquire() -> None:
            (folder / LOCKS).mkdir(parents=True, exist_ok=True)
            try:
                stack.enter_context(FileLock(folder / LOCKS / name, blocking=refusal is None))
            except Timeout:
                raise CutlineError(refusal) from None

        team.led(acquire)
        yield


@contextmanager
def at_work(folder: Path, shared_as: str | None) -> Iterator[None]:
    """Join the jobs that are writing to `folder`, if all of them are `shared_as` the same."""
    with ExitStack() as stack:
        with held(folder, "door"):
            team.led(lambda: _refuse_strangers(folder, shared_as))
            name = f"job.{shared_as}.{secrets.token_hex(8)}"
            stack.callback((folder / LOCKS / name).unlink, missing_ok=True)
            stack.enter_context(held(folder, name))
        yield


def _refuse_strangers(folder: Path, shared_as: str | None) -> None:
    for path in (folder / LOCKS).glob("job.*"):
        try:
            with FileLock(path, blocking=False):
                pass
            path.unlink(missing_ok=True)  # its job has ended
        except Timeout:
            if shared_as is None or not path.name.startswith(f"job.{shared_as}."):
                raise CutlineError(
                    f"Another cutline process is writing to {folder}. Wait for it, or change -o. "
                    "Jobs share a run only with --shard or --only, and the same corpus, preset, "
                    "limit and seeds."
                ) from None
