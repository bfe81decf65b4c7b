"""One agent's journal, and the views that follow it."""

import math
import sqlite3
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from threading import Lock, RLock

from cachetools import LRUCache

from openclaw_memory import disk
from openclaw_memory.audience import Audience, matches
from openclaw_memory.errors import Unavailable
from openclaw_memory.journal.protocol import Journal, Replaced
from openclaw_memory.layout import Layout
from openclaw_memory.records.base import random_id
from openclaw_memory.records.chat import ROOM
from openclaw_memory.records.events import Event
from openclaw_memory.storage import ledger
from openclaw_memory.storage.database import (
    WAIT_SECONDS,
    Database,
    generation,
    read_meta,
    write_meta,
)
from openclaw_memory.storage.serving import EVERYTHING, Serving
from openclaw_memory.storage.views import FileView, View

SLICE = 2000
"""The most events taken in one transaction, so that nobody waits long behind a rebuild."""
_COST_OF_A_SCOPE = 10


class Busy(Unavailable):
    """Someone else holds a lock. That is no fault, and the work can be tried again."""


class Store:
    """Every method blocks, for a bounded time or a bounded piece of work: call it in a thread."""

    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        self.layout, self.journal, self.database = layout, journal, database
        self.views: list[View] = []
        self.file_views: list[FileView] = []
        self._following = RLock()
        self._generation: str | None = None
        self._point: str | None = None
        self._built = False
        self._behind: dict[str, None] = {}
        self._cold: set[str] = set()
        self._written: set[str] = set()
        self._serving = Serving(layout, journal)
        self._verified: LRUCache[str, bool] = LRUCache(20_000)
        self._verifying = Lock()

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events, and leave it to `follow` to apply them. Returns those that were new."""
        if new := self.journal.append(scope, events):
            self._written.add(scope)
        return new

    def commit(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events and bring memory.db up to them. Returns those that were new."""
        self.verify(scope)
        new = self.journal.append(scope, events)
        self.catch_up([scope])
        return new

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        """Erase events, and all that cites them. The bytes are gone after the next `flush`."""
        self.verify(scope)
        return self.journal.erase(scope, ids, at, dry_run=dry_run)

    def flush(self, within: float = math.inf) -> None:
        """Make the journal durable, and spend up to `within` seconds bringing views up to it."""
        until = time.monotonic() + within
        self.journal.sync()
        self._catch_up(None, until)
        while self.save() and time.monotonic() < until:
            pass

    def rebuild(self) -> None:
        self.journal.check_format()
        self.database.discard()
        self.flush()

    def rescan(self) -> None:
        """Compare every scope with its views, which finds journal files changed behind our back."""
        scopes, _ = self.journal.changes(None)
        for scope in scopes:
            self.verify(scope, again=True)
        with self._turn(WAIT_SECONDS):
            self._behind.update(dict.fromkeys(scopes))
        self.catch_up()

    def catch_up(self, scopes: Collection[str] | None = None, until: float = math.inf) -> None:
        """Apply what the journal holds now, for these scopes or for all.

        A replica goes on serving whatever it was asked for, so ask for all only if you need all.
        """
        if scopes is None:
            self._widen((EVERYTHING,))
        self._catch_up(scopes, until)

    def catch_up_for(self, audience: Audience, until: float = math.inf) -> bool:
        """The same, for what an audience may read. False if time ran out first."""
        if not self.journal.shared:
            self._catch_up(None, until)
            return not self._behind
        shared_rooms = tuple(ROOM + pattern for pattern in audience.shared_rooms)
        self._widen(shared_rooms)
        self._catch_up(scopes := self._serving.readable(audience), until)
        with self.database.read() as db:
            further = set(ledger.with_earlier_rooms(db, audience).scopes) - scopes
        if shared_rooms:
            further.update(scope for scope in self._behind.copy() if matches(scope, shared_rooms))
        if further:
            self._catch_up(further, until)
        return not self.is_behind(scopes | further)

    def _catch_up(self, scopes: Collection[str] | None, until: float) -> None:
        self.follow(scopes or ())
        wanted = set(self._behind.copy() if scopes is None else scopes)
        while (wanted := wanted & self._behind.keys()) and time.monotonic() < until:
            self.follow(wanted)

    def follow(self, first: Collection[str] = (), wait: float = WAIT_SECONDS) -> bool:
        """Apply one slice of what is new, starting with `first`. True if more remains."""
        with self._turn(wait):
            try:
                self._poll(first)
            except Replaced:
                self._generation = None
                self.database.discard()
                self._poll(first)
            if self._behind or not self._built:
                self._apply_slice(first, wait)
            return bool(self._behind)

    def save(self, wait: float = WAIT_SECONDS) -> bool:
        """Write some of the file views that are stale. True if more remain."""
        with self.database.read() as db:
            if not is_built(db):
                return False  # The files on disk know more than a half-built database.
        with self.file_lock(wait):
            if any([view.save() for view in self.file_views]):  # noqa: C419 (each gets a turn)
                return True
            self._scrub()
        return False

    @contextmanager
    def file_lock(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        """Held by whoever writes file views. It does not nest, and `save` and `flush` take it."""
        with _as_busy(), disk.lock(self.layout.data / "locks" / "files", wait):
            yield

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
        with self.database.read() as db:
            cursor = ledger.cursor(db, scope)
        if cursor and cursor > self.journal.head(scope):
            self.database.discard()
        with self._verifying:
            self._verified[scope] = True

    def close(self) -> None:
        self.journal.close()
        self.database.close()

    @contextmanager
    def _turn(self, wait: float) -> Iterator[None]:
        if not self._following.acquire(timeout=wait):
            raise Busy("the views are being brought up to date; try again")
        try:
            with _as_busy():
                yield
        finally:
            self._following.release()

    def _widen(self, patterns: tuple[str, ...]) -> None:
        if not self._serving.covers(patterns):
            with self._turn(WAIT_SECONDS), self.database.read() as db:
                scopes = self._serving.widen(db, patterns)
                self._cold.update(scopes)
                self._behind.update(dict.fromkeys(scopes))

    def _poll(self, asked: Iterable[str]) -> None:
        if self._generation is None:
            self.journal.check_format()
        with self.database.read() as db:
            followed, current = read_meta(db, "followed"), generation(db)
            if current != self._generation:
                self._generation, self._point = None, followed
            written = self._written.copy()
            changed, point = self.journal.changes(self._point)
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
        erased_at = self.journal.erased_at(scope)
        return erased_at > 0 and erased_at > ledger.cursor(db, scope)

    def _apply_slice(self, first: Iterable[str], wait: float) -> None:
        room, finished = SLICE, []
        failed: dict[str, Exception] = {}
        with self.database.write(wait) as db:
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
        events = self.journal.read(scope, cursor := ledger.cursor(db, scope), limit)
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

    def _scrub(self) -> None:
        with self.database.read() as db:
            owed = read_meta(db, "scrub")
        if owed:
            self.database.scrub()
            with self.database.write() as db:
                db.execute("DELETE FROM meta WHERE key = 'scrub' AND value = ?", (owed,))


def is_built(db: sqlite3.Connection) -> bool:
    """Whether this database has ever caught up with the whole journal."""
    return read_meta(db, "followed") is not None


@contextmanager
def _as_busy() -> Iterator[None]:
    try:
        yield
    except TimeoutError as error:
        raise Busy(f"{error} Try again.") from error
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
            raise
        raise Busy("another process holds the write lock on memory.db; try again") from error
