"""Brings memory.db up to the journal, a slice at a time, and knows what may be served meanwhile.

The store's locks are taken in this order: the file lock, the follower's turn, memory.db's write
lock, the journal's own, and last `_state`, which is never held over I/O.
"""

import math
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from threading import Lock, RLock

from cachetools import LRUCache

from openclaw_memory.core.audience import Audience, matches
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.precedence import background, give_way
from openclaw_memory.core.records.base import random_id
from openclaw_memory.core.records.chat import AGENT_SCOPE, ROOM
from openclaw_memory.journal.protocol import Journal, Replaced
from openclaw_memory.store import ledger, seals
from openclaw_memory.store.database import (
    WAIT_SECONDS,
    Busy,
    Database,
    as_busy,
    generation,
    read_meta,
    write_meta,
)
from openclaw_memory.store.queries import Queries
from openclaw_memory.store.serving import EVERYTHING, Serving
from openclaw_memory.store.views import View

SLICE = 2000
"""The most events taken in one transaction, so that nobody waits long behind a rebuild."""
_COST_OF_A_SCOPE = 10
_SCOPES_PER_LOOK, _SCOPES_PER_FLUSH = 100, 1000
_FAR_BEHIND = 100


class Follower:
    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        self.views: list[View] = []
        self._journal, self._database, self._queries = journal, database, Queries(database)
        self._serving = Serving(layout, journal)
        self.on_news: Callable[[], None] = lambda: None
        """Called from any thread, when there is something new to follow or to draw."""
        self._following = RLock()
        """The turn. Only its holder changes the next three, `_behind` or `_cold`."""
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
        self._floors: LRUCache[str, int] = LRUCache(20_000)
        """The cursor that a snapshot must have reached, since a reader may hold an older one."""
        self._state = Lock()
        """Guards those four. The holder of the turn may read `_behind` and `_cold` without it."""
        self._looked_to = ""
        self._has_looked_at_all = False

    def sync(
        self,
        wanted: Audience | Collection[str] | None,
        until: float = math.inf,
        wait: float = WAIT_SECONDS,
    ) -> bool:
        """Apply what the journal holds now: for an audience, some scopes, or all that are served.

        At least one slice is applied, those scopes first. False if `until` came before the end.
        """
        if isinstance(wanted, Audience):
            return self._sync_audience(wanted, until)
        self._follow(wanted or (), wait, asked=wanted or ())
        began, left = None, set[str]()
        while True:
            if began != self._generation:  # A rebuild puts everything behind again.
                began = self._generation
                left = self._unfinished(wanted)
            if not (left := self._unfinished(left)) or time.monotonic() >= until:
                return not left
            self._follow(left, wait, asked=left)

    def advance(self, first: Collection[str], wait: float) -> bool:
        """Apply one slice, of these scopes first if they have news. True if more remains."""
        self._follow(first, wait)
        with self._state:
            return bool(self._behind)

    def serve_all(self) -> None:
        self._widen((EVERYTHING,))

    @property
    def has_begun(self) -> bool:
        return self._generation is not None

    def _unfinished(self, among: Collection[str] | None) -> set[str]:
        with self._state:
            return set(self._behind) if among is None else self._behind.keys() & among

    def _follow(self, first: Collection[str], wait: float, asked: Collection[str] = ()) -> None:
        """Those that are `asked` for are looked up in the journal, even with no news of them."""

        def follow() -> None:
            self._poll(asked)
            if self._behind or not self._built:
                self._apply_slice(first, wait)

        with self._turn(wait):
            try:
                follow()
            except Replaced:
                self._generation = None
                self._database.discard()
                follow()

    def _sync_audience(self, audience: Audience, until: float) -> bool:
        if not self._journal.shared:
            with self._database.read() as db:
                scopes = {AGENT_SCOPE, *self._queries.readable(audience)}
                self.expect(set(self._changed(db, scopes)))
            return self.sync(None, until)
        shared_rooms = tuple(ROOM + pattern for pattern in audience.shared_rooms)
        self._widen(shared_rooms)
        self.sync(scopes := self._serving.readable(audience), until)
        further = set(self._queries.readable(audience)) - scopes
        if shared_rooms:
            further.update(
                scope for scope in self._unfinished(None) if matches(scope, shared_rooms)
            )
        if further:
            self.sync(further, until)
        return not self.is_behind(scopes | further)

    def expect(self, scopes: Collection[str]) -> None:
        """Note that these scopes have news in the journal."""
        if scopes:
            with self._state:
                self._written.update(scopes)
            self.on_news()

    def is_behind(self, scopes: Collection[str]) -> bool:
        with self._state:
            return any(scope in self._behind or scope in self._written for scope in scopes)

    def note_erasure(self, scope: str) -> None:
        """From now on, serve no snapshot that is behind this scope's last tombstone."""
        self._raise_floor(scope, self._journal.erased_at(scope))
        self.expect([scope])

    def can_serve(self, scopes: Collection[str], synced: Collection[str] = ()) -> bool:
        """Whether this thread's snapshot of memory.db may be shown. Ask inside the read.

        Not if it lacks a scope's history, holds what is forgotten, or is of another journal. The
        files of scopes that were `synced` just before the snapshot are not looked at again.
        """
        with self._database.read() as db:
            with self._state:
                if generation(db) != self._generation or not self._cold.isdisjoint(scopes):
                    return False
                floors = {scope: self._floors[scope] for scope in scopes if scope in self._floors}
            if any(ledger.cursor(db, scope) < floor for scope, floor in floors.items()):
                return False
            # A shared journal may hang, so it is only asked by threads that can wait.
            unchecked = () if self._journal.shared else (s for s in scopes if s not in synced)
            unfit = [scope for scope in unchecked if self._is_unfit(db, scope)]
        self.expect(unfit)
        return not unfit

    def look(self, *, at_all_once: bool = False) -> None:
        """Have scopes followed whose files were changed behind our back, a few each time."""
        self._look(-1 if at_all_once and not self._has_looked_at_all else _SCOPES_PER_LOOK)

    def look_closely(self) -> None:
        """At many more. At all, the first time, and when those show that files were replaced."""
        if not self._has_looked_at_all or self._look(_SCOPES_PER_FLUSH):
            self._look(-1)

    def _look(self, limit: int) -> bool:
        """At the next scopes in turn, or with -1 at all. True if any changed unannounced."""
        if self._journal.shared:
            return False
        with self._state:
            announced = {*self._written, *self._behind}
        with self._database.read() as db:
            # Far behind, each round would be the last, and list every scope's folder again.
            if not is_built(db) or (limit == _SCOPES_PER_LOOK and len(announced) > _FAR_BEHIND):
                return False
            fits = limit < 0 or len(seals.after(db, "", limit)) < limit
            rows = seals.after(db, "" if fits else self._looked_to, limit)
            is_last = len(rows) != limit
            known = [scope for scope, _ in seals.after(db, "", -1)] if is_last else []
        changed = set()
        for scope, seal in rows:
            give_way()
            if self._journal.reseal(scope, seal) != seal:
                changed.add(scope)
        if is_last:
            changed |= self._journal.scopes_besides({*known, *announced})
        self.expect(changed)
        self._looked_to = "" if is_last else rows[-1][0]
        self._has_looked_at_all |= is_last
        return not fits and not changed <= announced

    @contextmanager
    def _turn(self, wait: float) -> Iterator[None]:
        give_way()
        if not self._following.acquire(timeout=wait):
            raise Busy("the views are being brought up to date; try again")
        try:
            with as_busy(), background(False):
                yield
        finally:
            self._following.release()

    def _widen(self, patterns: tuple[str, ...]) -> None:
        if not self._serving.covers(patterns):
            with self._turn(WAIT_SECONDS), self._database.read() as db:
                scopes = self._serving.widen(db, patterns)
                with self._state:
                    self._cold.update(scopes)
                    self._behind.update(dict.fromkeys(scopes))

    def _poll(self, asked: Iterable[str]) -> None:
        if self._generation is None:
            self._journal.check_format()
        with self._database.read() as db:
            followed, current = read_meta(db, "followed"), generation(db)
            with self._state:
                if current != self._generation:
                    self._generation, self._point = None, followed
                    self._floors.clear()
                written = self._written.copy()
            changed, point = self._journal.changes(self._point)
            scopes = written | self._serving.among(db, changed)
            asked = [scope for scope in asked if scope not in self._behind and scope not in scopes]
            scopes.update(self._serving.lacking(db, asked), self._changed(db, asked))
            if self._generation is None:
                scopes |= self._serving.unfinished(db)
            if self._point is None:
                scopes |= self._serving.before_rebuild(changed)
            cold = [scope for scope in scopes if followed is None or self._is_unfit(db, scope)]
        with self._state:
            self._cold.update(cold)
            self._behind.update(dict.fromkeys(scopes))
            self._written -= written
            self._generation, self._point, self._built = current, point, followed is not None

    def _changed(self, db: sqlite3.Connection, scopes: Iterable[str]) -> Iterator[str]:
        """Those whose files differ from what was taken, though no write was noted."""
        for scope in () if self._journal.shared else scopes:
            if self._journal.reseal(scope, seal := seals.of(db, scope)) != seal:
                yield scope

    def _is_unfit(self, db: sqlite3.Connection, scope: str) -> bool:
        if self._serving.is_incomplete(db, scope):
            return True
        journal, cursor = self._journal, ledger.cursor(db, scope)
        if journal.erased_at(scope) > cursor and journal.head(scope) > cursor:
            return True
        return not journal.shared and journal.reseal(scope, seals.of(db, scope)) is None

    def _raise_floor(self, scope: str, cursor: int) -> None:
        with self._state:
            self._floors[scope] = max(cursor, self._floors.get(scope, 0))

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
                except (sqlite3.Error, Replaced):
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
            reached = {scope: ledger.cursor(db, scope) for scope in finished if scope in self._cold}
        for scope, cursor in reached.items():
            self._raise_floor(scope, cursor)
        with self._state:
            self._cold.difference_update(finished)
            for scope in (*finished, *failed):
                del self._behind[scope]
            self._behind.update(dict.fromkeys(failed))
        self.on_news()
        for failure in failed.values():
            raise failure

    def _apply(self, db: sqlite3.Connection, scope: str, limit: int) -> int:
        events = self._journal.read(scope, cursor := ledger.cursor(db, scope), limit)
        seals.renew(db, self._journal, scope)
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
