"""How much memory a process has used, and running out of it as a message."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cutline.support.errors import CutlineError

# Only CUDA's failure has a type of its own; the CPU's and Apple's are plain RuntimeErrors.
SIGNS = ("out of memory", "can't allocate memory", "not enough memory")


def peak_bytes() -> int:
    if sys.platform == "win32":
        import psutil

        return psutil.Process().memory_info().peak_wset
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def is_out_of_memory(error: Exception) -> bool:
    is_told = isinstance(error, RuntimeError) and any(sign in str(error) for sign in SIGNS)
    return is_told or isinstance(error, MemoryError)


@contextmanager
def memory_remedy(remedy: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise CutlineError(
            f"Out of memory. Every checkpoint is whole. {remedy}, and run the command again."
        ) from error
