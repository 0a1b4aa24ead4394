"""Every photo's current card and row, and which of them changed since a page last asked."""

import time
from dataclasses import dataclass
from threading import RLock

from cutline.api.reviewing.cards import Card
from cutline.api.reviewing.folder import DeskFolder
from cutline.api.reviewing.views import View, row_of
from cutline.editorial.review_store import ReviewStore, Seen
from cutline.editorial.reviews import Crowd, Review, Sight
from cutline.editorial.style import Style
from cutline.support.errors import InputError
from cutline.support.files import digest


@dataclass(frozen=True)
class Drafting:
    model: str | None = None
    device: str | None = None
    style: Style | None = None


class Board:
    def __init__(self, folder: DeskFolder, store: ReviewStore, drafting: Drafting) -> None:
        self.folder, self.store, self.drafting = folder, store, drafting
        self.turn = RLock()
        """Reading metadata and checking are for one thread at a time."""
        self.rows: dict[str, View] = {}
        self.tick = (
            time.time_ns() // 1000
        )  # so that it still rises for a page left open on a restart
        self._revision = max(store.revisions().values(), default=0)

    def key(self, id: str, kind: type[Sight | Crowd]) -> str:
        return digest(self.folder.stamp(id), self.drafting.model if kind is Sight else None)

    def seen(self, id: str, kind: type[Seen]) -> Seen | None:
        """Only if it is of this file, and by this model."""
        seen = self.store.seen(id, kind)
        return seen if seen and seen.key == self.key(id, kind) else None

    def card(self, id: str, review: Review | None = None) -> Card:
        review = review or self.store.review(id)
        held = self.folder.held(id, review.edits)
        return Card(held, review, self.seen(id, Sight), self.drafting.style)

    def refresh(self, id: str, *, is_news: bool = False) -> Card | None:
        """None for a photo that cannot be used, whose row says why."""
        with self.turn:
            try:
                row = row_of(card := self.card(id))
            except (InputError, OSError) as error:
                card, row = None, {"state": "failed", "failure": str(error), "revision": 0}
            old = self.rows.get(id, {})
            if is_news or row | {"tick": old.get("tick")} != old:
                self.tick += 1
                self.rows[id] = row | {"tick": self.tick}
            return card

    def changes(self, since: int) -> tuple[int, dict[str, View]]:
        """With what another desk on the same folder has saved."""
        with self.turn:
            for id, revision in self.store.revisions(self._revision).items():
                if id in self.rows and self.rows[id]["revision"] != revision:
                    self.refresh(id)
                self._revision = max(self._revision, revision)
            return self.tick, {id: row for id, row in self.rows.items() if row["tick"] > since}
