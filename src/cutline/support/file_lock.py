"""One lock, which the system frees when its process dies, however it dies."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cutline.support.errors import CutlineError

NO_LOCKS_HERE = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP}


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
        if error.errno not in NO_LOCKS_HERE:
            raise
        raise CutlineError(
            f"{path.parent}: this file system has no working locks ({error.strerror}). Put -o and "
            "CUTLINE_CACHE on one that has, or ask for it to be mounted with `flock`."
        ) from error
    try:
        yield lock.is_locked
    finally:
        lock.release()
