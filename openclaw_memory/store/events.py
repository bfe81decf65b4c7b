"""The store as everything but the runtime and the views may use it."""

import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from datetime import datetime
from pathlib import Path
from threading import Lock

from openclaw_memory.core import disk
from openclaw_memory.core.audience import Audience, is_read_widely
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.precedence import held_up
from openclaw_memory.core.records.base import system_clock
from openclaw_memory.core.records.chat import AGENT_SCOPE, PERSON, ROOM
from openclaw_memory.core.records.events import Event
from openclaw_memory.journal import strays
from openclaw_memory.journal.opening import events_folder
from openclaw_memory.journal.protocol import Journal, read_all
from openclaw_memory.store.database import Busy, Database, as_busy, generation, read_meta
from openclaw_memory.store.follower import Follower, is_built
from openclaw_memory.store.queries import Queries
from openclaw_memory.store.views import FileView

TRIES = 5
"""How often to start again when an erasure or a rebuild overtakes the work."""
_DRAWING_SECONDS = 60.0
"""How long to wait for the files. One drawing of a long history can take many seconds."""

Wanted = Audience | Collection[str] | None
"""What an audience may read, or some scopes, or everything."""


class Events(Queries):
    """Every method blocks, for a bounded time or a bounded piece of work: call it in a thread."""

    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        super().__init__(database)
        self.layout, self._journal = layout, journal
        self._follower = Follower(layout, journal, database)
        self._file_views: list[FileView] = []
        self._drawing = Lock()

    def sync(self, wanted: Wanted = None, *, and_served: bool = False) -> None:
        """Bring memory.db up to the journal. A replica goes on serving whatever it is asked for.

        `and_served` adds every scope that need not be fetched for it: all, but on a replica.
        """
        if wanted is None:
            self._follower.serve_all()
        else:
            self._follower.sync(wanted)
        if wanted is None or and_served:
            self._follower.look(at_all_once=True)
            self._follower.sync(None)

    def sync_where(self, is_wanted: Callable[[str], bool]) -> None:
        """Have a replica take on the scopes that pass a test now, with rooms' earlier ids."""
        if not self._journal.shared:
            return
        wanted = set(filter(is_wanted, self._journal.scopes_besides(())))
        self.sync(wanted.difference(self.scopes()))
        rooms = (scope for scope in wanted if scope.startswith(ROOM))
        self.sync({earlier for room in rooms for earlier in self.room_and_earlier(room)[1:]})

    def sync_holders(self, ids: Collection[str]) -> None:
        """Have a replica take on the scopes of those of these events that it lacks."""
        if self._journal.shared and (lacking := set(ids).difference(self.by_id(ids))):
            self.sync(self._journal.scopes_holding(lacking))

    def sync_readers(
        self, homes: Collection[str], people: Collection[str], settings: Settings
    ) -> None:
        """Sync at least the scopes where the bot could repeat what these people said in `homes`."""
        members_on = self.members_on()
        if not self._journal.shared or any(
            is_read_widely(it, settings, members_on) for it in homes
        ):
            return self.sync()
        scopes = {AGENT_SCOPE, *(PERSON + who for who in people), *self.scopes_of(people)}
        return self.sync(scopes.union(*(self.readers_of(home, settings) for home in homes)))

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events, for the follower to apply later. Returns those that were new."""
        if new := self._journal.append(scope, events):
            self._follower.expect([scope])
        return new

    def commit(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events and bring memory.db up to them. Returns those that were new."""
        new = self._journal.append(scope, events)
        self.sync([scope])
        return new

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        """Erase events, and all that cites them. The bytes are gone after the next `flush`."""
        removed = self._journal.erase(scope, ids, at, dry_run=dry_run)
        if removed and not dry_run:
            self._follower.note_erasure(scope)
        return removed

    def with_dependants(self, scope: str, ids: Collection[str]) -> list[Event]:
        """All that erasing these would take from the journal, with their earlier versions."""
        return self._journal.erase(scope, ids, system_clock(), dry_run=True) if ids else []

    def lease(self, name: str, parts: Collection[int] = ()) -> AbstractContextManager[bool]:
        """Hold a name against every other thread and process; False if someone else has it."""
        return self._journal.lease(name, parts)

    def make_durable(self) -> None:
        self._journal.sync()

    def head(self, scope: str) -> int:
        """The number of the last event in the journal, which memory.db may not have yet."""
        return self._journal.head(scope)

    def erased_at(self, scope: str) -> int:
        return self._journal.erased_at(scope)

    def journalled(self, scope: str) -> Iterator[Event]:
        """All that the journal holds, with earlier versions and tombstones."""
        return read_all(self._journal, scope)

    def scopes_of(self, people: Collection[str]) -> set[str]:
        """The journal's scopes that hold events by, or in answer to, these people."""
        return set[str]().union(*map(self._journal.scopes_of, people))

    def strays(self) -> list[Path]:
        """Copies of the journal's files that something else left beside them."""
        return [] if self._journal.shared else strays.find(events_folder(self.layout))

    def problems(self) -> list[str]:
        return self._journal.problems()

    def generation(self) -> str | None:
        """Names this build of memory.db. None until it has caught up with the journal once."""
        with self._database.read() as db:
            return generation(db) if is_built(db) else None

    def flush(self, within: float = math.inf) -> None:
        """Make the journal durable, and spend up to `within` seconds bringing views up to it."""
        until = time.monotonic() + within
        self._journal.sync()
        for _ in range(TRIES):
            self._follower.sync(None, until)
            began = self.generation()
            # Under steady traffic more is always stale. Two laps include one begun after now.
            goals = [(view.redraws, view.redraws.laps + 2) for view in self._file_views]
            is_last = False
            while self.save() and not is_last and time.monotonic() < until:
                is_last = all(redraws.laps >= goal for redraws, goal in goals)
            if began == self.generation():
                return

    def rescan(self) -> None:
        """Compare every scope with its views, or on a replica each that it holds."""
        scopes = self.scopes()
        others = () if self._journal.shared else self._journal.scopes_besides(scopes)
        self._follower.expect({*scopes, *others})
        self.sync((), and_served=True)

    def compact(self) -> None:
        self._database.compact()

    def save(self, wait: float = _DRAWING_SECONDS) -> bool:
        """Write some of the file views that are stale. True if more remain."""
        if not self.generation():
            return False  # The files on disk know more than a half-built database.
        with self.file_lock(wait):
            more = [view.save() for view in self._file_views]
            if not any(view.redraws.has_erasures for view in self._file_views):
                self._scrub()
        return any(more)

    @contextmanager
    def file_lock(self, wait: float = _DRAWING_SECONDS) -> Iterator[None]:
        """Held by whoever writes file views. It does not nest, and `save` and `flush` take it."""
        with held_up():
            if not self._drawing.acquire(timeout=wait):
                raise Busy("the files are being drawn; try again")
        try:
            with as_busy(), disk.lock(self.layout.data / "locks" / "files", wait):
                yield
        finally:
            self._drawing.release()

    def _scrub(self) -> None:
        with self._database.read() as db:
            owed = read_meta(db, "scrub")
        if owed:
            self._database.scrub()
            with self._database.write() as db:
                db.execute("DELETE FROM meta WHERE key = 'scrub' AND value = ?", (owed,))
