"""The last model that `caption` loaded, kept for its next call."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

from cutline.models.lookup import Options, identity, make_ready
from cutline.models.ready_fit import ReadyFit

_KEPT: list[tuple[object, ReadyFit]] = []
_IN_USE = Lock()


@contextmanager
def kept_ready(model: str, options: Options) -> Iterator[ReadyFit]:
    """Threads take turns with a kept model. One whose weights cannot be seen is made afresh."""
    if (weights := identity(model)) is None:
        ready = make_ready(model, options)
        if (weights := identity(model)) is None:  # or else it has just been downloaded
            yield ready
            return
        with _IN_USE:
            _KEPT[:] = [((weights, options), ready)]
    with _IN_USE:
        if not _KEPT or _KEPT[0][0] != (weights, options):
            if _KEPT:  # first, so that two never share the device's memory
                _KEPT.clear()
                gc.collect()
            _KEPT.append(((weights, options), make_ready(model, options)))
        yield on_this_thread(_KEPT[0][1])


def on_this_thread(ready: ReadyFit) -> ReadyFit:
    """A model that is kept may have been loaded by another thread."""
    if shelf := ready.model.shelf:
        shelf.runtime.make_current()
    return ready
