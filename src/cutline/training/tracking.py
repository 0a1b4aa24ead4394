"""Losses sent to Accelerate's trackers: TensorBoard, Weights & Biases, MLflow and the rest."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from cutline.support import team
from cutline.support.errors import CutlineError, InputError

PROJECT = "cutline"
Log = Callable[[Mapping[str, float], int], None]


@dataclass(frozen=True)
class Trackers:
    names: tuple[str, ...] = ()
    folder: Path = Path()
    """For those that write files."""

    @classmethod
    def named(cls, typed: Sequence[str], folder: Path) -> "Trackers":
        names = tuple(dict.fromkeys(map(str.lower, [typed] if isinstance(typed, str) else typed)))
        if names:
            from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

            for name in names:
                if name not in LOGGER_TYPE_TO_CLASS:
                    known = ", ".join(sorted(LOGGER_TYPE_TO_CLASS))
                    raise InputError(f"Unknown tracker {name!r}. Choose from: {known}.")
                if name not in map(str, get_available_trackers()):
                    raise InputError(f"The tracker {name} is not installed: pip install {name}")
        return cls(names, folder)

    @contextmanager
    def run(self) -> Iterator[Log]:
        """One run in each tracker, for the fits that train together."""
        with ExitStack() as stack:
            loggers: list[Log] = []
            team.led(lambda: loggers.extend(self._start(name, stack) for name in self.names))

            def log(values: Mapping[str, float], step: int) -> None:
                for logger in loggers:
                    logger(values, step)

            yield log

    def _start(self, name: str, stack: ExitStack) -> Log:
        from accelerate import PartialState
        from accelerate.tracking import LOGGER_TYPE_TO_CLASS

        PartialState()  # its trackers log through it
        kind = LOGGER_TYPE_TO_CLASS[name]
        try:
            writes_files = kind.requires_logging_directory
            tracker = kind(PROJECT, str(self.folder)) if writes_files else kind(PROJECT)
            tracker.start()
        except Exception as error:  # each tracker has errors of its own
            raise CutlineError(
                f"The tracker {name} cannot start ({error}). Set it up, or leave it out."
            ) from error
        stack.callback(tracker.finish)
        return lambda values, step: tracker.log(dict(values), step=step)
