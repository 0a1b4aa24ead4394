"""A job's tagger, looked up only if the job turns out to need it."""

from functools import cached_property

from cutline.annotate.taggers import Tagger, resolve_tagger


class Annotators:
    def __init__(self, tagger: str | None) -> None:
        self._tagger = tagger

    @cached_property
    def tagger(self) -> Tagger:
        return resolve_tagger(self._tagger)
