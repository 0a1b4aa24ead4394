"""A model's replies on disk as they arrive, so that no input is asked about twice."""

import json
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from cutline.conditions.conditioned import ConditionedSample
from cutline.models.lookup import ReadyModel
from cutline.models.replies import ERROR, Reply, ask
from cutline.support.errors import CutlineError, InputError, Interrupted
from cutline.support.files import digest
from cutline.support.progress import notice

FORMAT_VERSION = 1
PATIENCE = 20
"""Errors in a row, after which the model is taken to be down unless it still takes an old input."""
SPOT_CHECKS = 3
"""Stored replies that a user's own model is asked for again, since its weights cannot be seen."""


class Journal:
    def __init__(self, path: Path, model: ReadyModel, *, scores: bool) -> None:
        self._path, self._model = path, model
        self._score = model.score if scores else None
        self._replies = dict(self._stored()) if path.is_file() else {}
        self._errors_in_a_row = 0
        self._answered: ConditionedSample | None = None
        self._checks_left = SPOT_CHECKS if model.may_change_unseen and self._replies else 0
        self._has_replied = bool(self._replies)
        self.first_error: str | None = None
        self.batch_size = model.batch_size * model.concurrency

    def replies(self, samples: Sequence[ConditionedSample], attempt: int = 0) -> list[Reply]:
        """Another `attempt` asks again about the same input. Errors are never stored."""
        keys = [self._key(sample, attempt) for sample in samples]
        for key, sample in zip(keys, samples, strict=True):
            if key in self._replies and self._replies[key].problem != ERROR:
                self._answered = sample
                self._spot_check(sample, self._replies[key])
        new = {k: s for k, s in zip(keys, samples, strict=True) if k not in self._replies}
        for key, reply in zip(new, self._ask(list(new.values())), strict=True):
            self._record(key, new[key], reply)
        return [self._replies[key] for key in keys]

    def require_a_reply(self) -> None:
        if not self._has_replied:
            raise CutlineError(f"{self._model.name} fails on every sample: {self.first_error}")

    def _ask(self, samples: list[ConditionedSample]) -> Iterator[Reply]:
        write, score, threads = self._model.write, self._score, self._model.concurrency
        if threads == 1:
            yield from ask(write, score, samples) if samples else ()
            return
        with ThreadPoolExecutor(threads) as pool:
            yield from pool.map(lambda sample: ask(write, score, [sample])[0], samples)

    def _spot_check(self, sample: ConditionedSample, stored: Reply) -> None:
        """A model that samples differs from itself too, and so keeps its replies."""
        if not self._checks_left:
            return
        self._checks_left -= 1
        [now] = self._ask([sample])
        if now.problem == ERROR or _agree(now, stored) or not _agree(now, *self._ask([sample])):
            return
        old = self._path.replace(self._path.with_name(f"{self._path.name}.superseded"))
        notice(f"{self._model.name} now answers differently. Its old replies moved to {old}.")
        self._replies, self._checks_left = {}, 0

    def _is_down(self) -> bool:
        return self._answered is None or next(self._ask([self._answered])).problem == ERROR

    def _record(self, key: str, sample: ConditionedSample, reply: Reply) -> None:
        self._replies[key] = reply
        if reply.problem != ERROR:
            self._errors_in_a_row, self._has_replied, self._answered = 0, True, sample
            self._path.parent.mkdir(parents=True, exist_ok=True)
            record = {"format_version": FORMAT_VERSION, "key": key, **asdict(reply)}
            with self._path.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(record))  # on a new line, even after a torn one
            return
        self.first_error = self.first_error or reply.text
        self._errors_in_a_row += 1
        if self._errors_in_a_row % PATIENCE == 0 and self._is_down():
            self.require_a_reply()
            raise Interrupted(
                f"{self._model.name} failed {PATIENCE} times in a row ({reply.text}). Its replies "
                "are saved: put that right, and run the same command to carry on."
            )

    def _key(self, sample: ConditionedSample, attempt: int) -> str:
        photo = sample._photo.key if sample._photo else None
        read = sample.text, photo, sample._entities, sample._template
        return digest(self._model.key, read, sample.caption if self._score else None, attempt)

    def _stored(self) -> Iterator[tuple[str, Reply]]:
        with self._path.open("rb") as file:
            for line in file:
                try:
                    record = json.loads(line)
                except ValueError:  # torn by a kill, so it is asked again
                    continue
                if record["format_version"] > FORMAT_VERSION:
                    raise InputError.at(self._path, None, "a newer cutline wrote it. Upgrade.")
                tokens = record["log_probs"] and tuple(map(tuple, record["log_probs"]))
                yield record["key"], Reply(record["text"], record["problem"], tokens)


def _agree(first: Reply, second: Reply) -> bool:
    """To within what another batch size does to rounding."""
    totals = (sum(token[2] for token in reply.log_probs or ()) for reply in (first, second))
    return first.text == second.text and math.isclose(*totals, rel_tol=1e-2)
