"""Locks that the system frees when their process dies, and those of an output folder."""

import errno
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cutline.core import distributed
from cutline.core.errors import CutlineError

LOCKS = ".locks"
_UNSUPPORTED = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP}


@contextmanager
def locked(path: Path, seconds_to_wait: float = -1) -> Iterator[bool]:
    """Yield whether this process got the lock in time. By default it waits as long as it takes."""
    # filelock's fallback is a file that outlives a killed job, and so would block the next one.
    lock = FileLock(path, seconds_to_wait, fallback_to_soft=False)
    try:
        lock.acquire()
    except Timeout:
        pass
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        raise CutlineError(
            f"{path.parent}: this file system has no working locks ({error.strerror}). Put -o and "
            "CUTLINE_CACHE on one that has, or ask for it to be mounted with `flock`."
        ) from error
    try:
        yield lock.is_locked
    finally:
        lock.release()


@contextmanager
def held(folder: Path, name: str, refusal: str | None = None) -> Iterator[None]:
    """The leader holds this lock of `folder` for all. With no `refusal` to raise, it waits."""
    with ExitStack() as stack:

        def acquire() -> None:
            (folder / LOCKS).mkdir(parents=True, exist_ok=True)
            if not stack.enter_context(locked(folder / LOCKS / name, 0 if refusal else -1)):
                raise CutlineError(refusal)

        distributed.led(acquire)
        yield


@contextmanager
def at_work(folder: Path, shared_as: str | None) -> Iterator[None]:
    """Join the jobs that are writing to `folder`, if all of them are `shared_as` the same."""
    with ExitStack() as stack:
        with held(folder, "door"):
            distributed.led(lambda: _refuse_other_jobs(folder, shared_as))
            name = f"job.{shared_as}.{secrets.token_hex(8)}"
            stack.callback((folder / LOCKS / name).unlink, missing_ok=True)
            stack.enter_context(held(folder, name))
        yield


def _refuse_other_jobs(folder: Path, shared_as: str | None) -> None:
    for path in (folder / LOCKS).glob("job.*"):
        with locked(path, 0) as has_ended:
            pass
        if has_ended:
            path.unlink(missing_ok=True)
        elif shared_as is None or not path.name.startswith(f"job.{shared_as}."):
            raise CutlineError(
                f"Another cutline process is writing to {folder}. Wait for it, or change -o. "
                "Jobs share a run only with --shard or --only, and the same corpus, preset, "
                "limit and seeds."
            )
