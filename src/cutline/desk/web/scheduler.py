"""What goes on while the editor works: reading every photo, drafting, and finding people.

Models have processes of their own, at a low priority, so that the page never waits for them.
"""

import json
import time
from collections.abc import Callable
from itertools import chain
from threading import Event, Thread

from cutline.core.errors import CutlineError, described
from cutline.core.progress import notice
from cutline.core.worker import Worker, WorkerDied
from cutline.desk.record import Crowd, Sight
from cutline.desk.web.board import Board, View, is_unidentified

SECONDS_IDLE = 0.1
SECONDS_OF_QUIET = 0.25
"""After a request, before reading goes on: it would share Python's one lock with the next."""
MOST_FAILURES = 3
"""Photos in a row on which the model fails, before it is taken to be down."""


class Scheduler:
    def __init__(self, board: Board) -> None:
        self._board, self._closing = board, Event()
        self._drafter, self._detector = Worker(niceness=10), Worker(niceness=10)
        self.in_view: list[str] = []
        """The photos to read and draft first."""
        self.to_search: str | None = None
        """The photo to find people in."""
        self._to_read = iter(board.folder.ids)
        self._busy_until = 0.0
        self._failed: dict[str, str] = {}
        self._failures_in_a_row = 0
        self._model: str | None = None
        self._failure: str | None = None
        self.crowd_failures: dict[str, str] = {}
        steps = self._read, self._draft, self._find_people
        self._threads = [Thread(target=self._repeat, args=[one], daemon=True) for one in steps]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        self._drafter.close()
        self._detector.close()
        for thread in filter(Thread.is_alive, self._threads):
            thread.join()

    def pause_reading(self) -> None:
        self._busy_until = time.monotonic() + SECONDS_OF_QUIET

    def failure_on(self, id: str) -> str | None:
        return self._failed.get(id) or self._failure

    def try_again(self) -> None:
        self._failed, self._failures_in_a_row, self._failure = {}, 0, None
        self.crowd_failures.clear()

    def status(self) -> View:
        rows = list(self._board.rows.items())
        return {
            "unread": len(self._board.folder.ids) - len(rows),
            "waiting": sum(
                bool(row.get("is_waiting")) and id not in self._failed for id, row in rows
            ),
            "model": self._model,
            "failure": self._failure or next(iter(self._failed.values()), None),
            "is_down": bool(self._failure),
        }

    def _repeat(self, step: Callable[[], bool]) -> None:
        while not self._closing.is_set():
            try:
                has_worked = step()
            except Exception as error:  # a full disk, say: the page must hear of it
                self._fail(str(error) if isinstance(error, CutlineError) else described(error))
                self._closing.wait(10 * SECONDS_IDLE)
            else:
                self._closing.wait(0.001 if has_worked else SECONDS_IDLE)

    def _fail(self, failure: str) -> None:
        if not self._closing.is_set() and failure != self._failure:
            self._failure = failure
            notice(f"Drafting has stopped. {failure}")

    def _read(self) -> bool:
        if time.monotonic() < self._busy_until:
            return False
        for id in chain(self.in_view, self._to_read):
            if id not in self._board.rows:
                self._board.refresh(id)
                return True
        return False

    def _next_to_draft(self) -> str | None:
        rows, in_order = self._board.rows, chain(self.in_view, self._board.folder.ids)
        waiting = (id for id in in_order if rows.get(id, {}).get("is_waiting"))
        return next((id for id in waiting if id not in self._failed), None)

    def _draft(self) -> bool:
        board = self._board
        if self._failure or not self._next_to_draft():
            return False
        self._model, drafts = json.loads(self._ask(self._drafter, "load"))
        if drafts != board.drafts:  # which decides who is waiting
            board.drafts = drafts
            for known in list(board.rows):
                board.refresh(known)
        with board.lock:
            id = self._next_to_draft()  # the editor may have moved on while it loaded
            card = board.refresh(id) if id else None
            if not (id and card and card.needs_model):
                return True
            file, key, told = board.folder.file(id), board.key(id, Sight), card.told
        try:
            sight = self._ask(self._drafter, "look", file, key, told, card.facts_key)
        except CutlineError as error:
            self._failed[id] = f"{id}: {error}"
            self._failures_in_a_row += 1
            if self._failures_in_a_row >= MOST_FAILURES:
                raise
        else:
            self._failures_in_a_row = 0
            board.store.keep(id, Sight.model_validate_json(sight))
        board.refresh(id, is_news=True)
        return True

    def _find_people(self) -> bool:
        board = self._board
        id, self.to_search = self.to_search, None
        if not id or id in self.crowd_failures:
            return False
        card = board.refresh(id)
        if not card or not is_unidentified(card) or board.seen(id, Crowd):
            return False
        file, key = board.folder.file(id), board.key(id, Crowd)
        try:
            crowd = self._ask(self._detector, "find_people", file, key)
            board.store.keep(id, Crowd.model_validate_json(crowd))
        except CutlineError as error:
            self.crowd_failures[id] = str(error)
        board.refresh(id, is_news=True)
        return True

    def _ask(self, worker: Worker, job: str, *arguments: object) -> str:
        """By name, since importing `jobs` here would load torch."""
        try:
            return worker.call(f"cutline.desk.web.jobs:{job}", self._board.settings, *arguments)
        except WorkerDied:
            raise CutlineError("The model's process stopped, perhaps for want of memory.") from None
