"""A job's tagger and detector, each looked up only if the job turns out to need it."""

from collections.abc import Callable
from functools import cached_property

from cutline.annotate.detector import Detector, DetectorSettings
from cutline.annotate.taggers import Tagger, resolve_tagger


class Annotators:
    def __init__(
        self,
        tagger: str | None,
        detector: DetectorSettings | None = None,
        device: str | None = None,
        uses_bf16: Callable[[], bool] = bool,
    ) -> None:
        self._tagger = tagger
        self.device = device
        self.detector = Detector(detector or DetectorSettings(), device, uses_bf16)

    @cached_property
    def tagger(self) -> Tagger:
        return resolve_tagger(self._tagger, self.device)
