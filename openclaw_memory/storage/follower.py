"""Brings memory.db up to the journal, a slice at a time, and knows what may be served meanwhile."""

import math
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from threading import Lock, RLock

from cachetools import LRUCache

from openclaw_memory.audience import Audience, matches
from openclaw_memory.journal.protocol import Journal, Replaced
from openclaw_memory.layout import Layout
from openclaw_memory.records.base import random_id
from openclaw_memory.records.chat import ROOM
from openclaw_memory.storage import ledger
from openclaw_memory.storage.database import (
    WAIT_SECONDS,
    Busy,
    Database,
    as_busy,
    generation,
    read_meta,
    write_meta,
)
from openclaw_memory.storage.serving import EVERYTHING, Serving
from openclaw_memory.storage.views import View

SLICE = 2000
"""The most events taken in one transaction, so that nobody waits long behind a rebuild."""
_COST_OF_A_SCOPE = 10


class Follower:
    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        self.views: list[View] = []
        self._journal, self._database = journal, database
        self._serving = Serving(layout, journal)
        self._following = RLock()
        self._generation: str | None = None
        self._point: str | None = None
        """How far the journal's changes have been read."""
        self._built = False
        self._written: set[str] = set()
        """Scopes that this process has written to since then."""
        self._behind: dict[str, None] = {}
        """Scopes that have events to apply, in the order of their turns."""
        self._cold: set[str] = set()
        """Those of them that must not be served until that is done."""
        self._verified: LRUCache[str, bool] = LRUCache(20_000)
        self._verifying = Lock()

    def follow(self, first: Collection[str] = (), wait: float = WAIT_SECONDS) -> bool:
        """Apply one slice of what is new, starting with `first`. True if more remains."""
        with self._turn(wait):
            try:
                self._poll(first)
            except Replaced:
                self._generation = None
                self._database.discard()
                self._poll(first)
            if self._behind or not self._built:
                self._apply_slice(first, wait)
            return bool(self._behind)

    def catch_up(self, scopes: Collection[str] | None = None, until: float = math.inf) -> None:
        """Apply what the journal holds now, for these scopes or for all.

        A replica goes on serving whatever it was asked for, so ask for all only if you need all.
        """
        if scopes is None:
            self._widen((EVERYTHING,))
        self.drain(scopes, until)

    def catch_up_for(self, audience: Audience, until: float = math.inf) -> bool:
        """The same, for what an audience may read. False if time ran out first."""
        if not self._journal.shared:
            self.drain(None, until)
            return not self._behind
        shared_rooms = tuple(ROOM + pattern for pattern in audience.shared_rooms)
        self._widen(shared_rooms)
        self.drain(scopes := self._serving.readable(audience), until)
        with self._database.read() as db:
            further = set(ledger.with_earlier_rooms(db, audience).scopes) - scopes
        if shared_rooms:
            further.update(scope for scope in self._behind.copy() if matches(scope, shared_rooms))
        if further:
            self.drain(further, until)
        return not self.is_behind(scopes | further)

    def expect(self, scope: str) -> None:
        """Note that this process has just written to a scope's journal."""
        self._written.add(scope)

    def is_behind(self, scopes: Iterable[str]) -> bool:
        return any(scope in self._behind or scope in self._written for scope in scopes)

    def can_serve(self, scopes: Iterable[str]) -> bool:
        """False while memory.db lacks a scope's history, or still holds what it has forgotten."""
        return self._generation is not None and self._cold.isdisjoint(scopes)

    def verify(self, scope: str, *, again: bool = False) -> None:
        """Start the views afresh if they are ahead of the journal, as after a power cut.

        Otherwise the next events would take numbers that the cursor has already passed.
        """
        if scope in self._verified and not again:
            return
        with self._database.read() as db:
            cursor = ledger.cursor(db, scope)
        if cursor and cursor > self._journal.head(scope):
            self._database.discard()
        with self._verifying:
            self._verified[scope] = True

    def rescan(self) -> None:
        """Compare every scope with its views, which finds journal files changed behind our back."""
        scopes, _ = self._journal.changes(None)
        for scope in scopes:
            self.verify(scope, again=True)
        with self._turn(WAIT_SECONDS):
            self._behind.update(dict.fromkeys(scopes))
        self.catch_up()

    def drain(self, scopes: Collection[str] | None, until: float) -> None:
        """Follow until these scopes, or all that are served, are up to date."""
        self.follow(scopes or ())
        wanted = set(self._behind.copy() if scopes is None else scopes)
        while (wanted := wanted & self._behind.keys()) and time.monotonic() < until:
            self.follow(wanted)

    @contextmanager
    def _turn(self, wait: float) -> Iterator[None]:
        if not self._following.acquire(timeout=wait):
            raise Busy("the views are being brought up to date; try again")
        try:
            with as_busy():
                yield
        finally:
            self._following.release()

    def _widen(self, patterns: tuple[str, ...]) -> None:
        if not self._serving.covers(patterns):
            with self._turn(WAIT_SECONDS), self._database.read() as db:
                scopes = self._serving.widen(db, patterns)
                self._cold.update(scopes)
                self._behind.update(dict.fromkeys(scopes))

    def _poll(self, asked: Iterable[str]) -> None:
        if self._generation is None:
            self._journal.check_format()
        with self._database.read() as db:
            followed, current = read_meta(db, "followed"), generation(db)
            if current != self._generation:
                self._generation, self._point = None, followed
            written = self._written.copy()
            changed, point = self._journal.changes(self._point)
            scopes = written | self._serving.among(db, changed)
            scopes.update(self._serving.lacking(db, (s for s in asked if s not in self._behind)))
            if self._generation is None:
                scopes |= self._serving.unfinished(db)
            if self._point is None:
                scopes |= self._serving.before_rebuild(changed)
            for scope in scopes:
                self._behind[scope] = None
                if followed is None or self._is_unfit(db, scope):
                    self._cold.add(scope)
            self._written -= written
            self._generation, self._point, self._built = current, point, followed is not None

    def _is_unfit(self, db: sqlite3.Connection, scope: str) -> bool:
        if self._serving.is_incomplete(db, scope):
            return True
        erased_at = self._journal.erased_at(scope)
        return erased_at > 0 and erased_at > ledger.cursor(db, scope)

    def _apply_slice(self, first: Iterable[str], wait: float) -> None:
        room, finished = SLICE, []
        failed: dict[str, Exception] = {}
        with self._database.write(wait) as db:
            if generation(db) != self._generation:
                return
            urgent = (scope for scope in first if scope in self._behind)
            for scope in dict.fromkeys(chain(urgent, self._behind)):
                db.execute("SAVEPOINT scope")
                try:
                    taken = self._apply(db, scope, room)
                except sqlite3.Error:
                    raise
                except Exception as error:  # noqa: BLE001 (raised below, once the rest is safe)
                    db.execute("ROLLBACK TO scope")
                    failed[scope], taken = error, 0
                db.execute("RELEASE scope")
                if taken < room and scope not in failed:
                    finished.append(scope)
                if (room := room - max(taken, _COST_OF_A_SCOPE)) <= 0:
                    break
            if len(finished) == len(self._behind) and self._point is not None:
                write_meta(db, "followed", self._point)
        self._cold.difference_update(finished)
        for scope in (*finished, *failed):
            del self._behind[scope]
        self._behind.update(dict.fromkeys(failed))
        for failure in failed.values():
            raise failure

    def _apply(self, db: sqlite3.Connection, scope: str, limit: int) -> int:
        events = self._journal.read(scope, cursor := ledger.cursor(db, scope), limit)
        if events and not cursor:
            self._serving.begin(db, scope)
        if len(events) < limit:
            self._serving.finish(db, scope)
        if events:
            change = ledger.apply(db, scope, events)
            for view in self.views:
                view.apply(db, change)
            if change.tombstones:
                write_meta(db, "scrub", random_id())
        return len(events)


def is_built(db: sqlite3.Connection) -> bool:
    """Whether this database has ever caught up with the whole journal."""
    return read_meta(db, "followed") is not None
