"""One agent's journal, and the views that follow it."""

import math
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from openclaw_memory.core import disk
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.events import Event
from openclaw_memory.journal.protocol import Journal
from openclaw_memory.store import ledger
from openclaw_memory.store.database import (
    WAIT_SECONDS,
    Busy,
    Database,
    as_busy,
    generation,
    read_meta,
)
from openclaw_memory.store.follower import Follower, is_built
from openclaw_memory.store.views import FileView

_TRIES = 5
"""How often to start again when an erasure or a rebuild overtakes the work."""


class Store:
    """Every method blocks, for a bounded time or a bounded piece of work: call it in a thread."""

    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        self.layout, self.journal, self.database = layout, journal, database
        self.follower = Follower(layout, journal, database)
        self.file_views: list[FileView] = []

    def append(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events, for the follower to apply later. Returns those that were new."""
        if new := self.journal.append(scope, events):
            self.follower.expect(scope)
        return new

    def commit(self, scope: str, events: Sequence[Event]) -> list[Event]:
        """Journal events and bring memory.db up to them. Returns those that were new."""
        new = self.journal.append(scope, events)
        self.follower.catch_up([scope])
        return new

    def erase(
        self, scope: str, ids: Collection[str], at: datetime, *, dry_run: bool = False
    ) -> list[Event]:
        """Erase events, and all that cites them. The bytes are gone after the next `flush`."""
        removed = self.journal.erase(scope, ids, at, dry_run=dry_run)
        if removed and not dry_run:
            self.follower.note_erasure(scope)
        return removed

    @contextmanager
    def reading(self, audience: Audience) -> Iterator[None]:
        """Hold a snapshot of memory.db that this audience may be shown, waiting for one."""
        for _ in range(_TRIES):
            with self.database.read() as db:
                if self.follower.can_serve(ledger.readable(db, audience)):
                    yield
                    return
            self.follower.catch_up_for(audience)
        raise Busy("the views are being drawn again; try again")

    def flush(self, within: float = math.inf) -> None:
        """Make the journal durable, and spend up to `within` seconds bringing views up to it."""
        until = time.monotonic() + within
        self.journal.sync()
        for _ in range(_TRIES):
            self.follower.drain(None, until)
            began = self.generation()
            # Under steady traffic more is always stale. Two laps include one begun after now.
            goals = [(view.redraws, view.redraws.laps + 2) for view in self.file_views]
            is_last = False
            while self.save() and not is_last and time.monotonic() < until:
                is_last = all(redraws.laps >= goal for redraws, goal in goals)
            if began == self.generation():
                return

    def generation(self) -> str | None:
        """Names this build of memory.db. None until it has caught up with the journal once."""
        with self.database.read() as db:
            return generation(db) if is_built(db) else None

    def rebuild(self) -> None:
        self.journal.check_format()
        self.database.discard()
        self.flush()

    def save(self, wait: float = WAIT_SECONDS) -> bool:
        """Write some of the file views that are stale. True if more remain."""
        if not self.generation():
            return False  # The files on disk know more than a half-built database.
        with self.file_lock(wait):
            more = [view.save() for view in self.file_views]
            if not any(view.redraws.has_erasures for view in self.file_views):
                self._scrub()
        return any(more)

    @contextmanager
    def file_lock(self, wait: float = WAIT_SECONDS) -> Iterator[None]:
        """Held by whoever writes file views. It does not nest, and `save` and `flush` take it."""
        with as_busy(), disk.lock(self.layout.data / "locks" / "files", wait):
            yield

    def close(self) -> None:
        self.journal.close()
        self.database.close()

    def _scrub(self) -> None:
        with self.database.read() as db:
            owed = read_meta(db, "scrub")
        if owed:
            self.database.scrub()
            with self.database.write() as db:
                db.execute("DELETE FROM meta WHERE key = 'scrub' AND value = ?", (owed,))
