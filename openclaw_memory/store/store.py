"""One agent's journal, and the views that follow it."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from openclaw_memory.core.audience import Audience
from openclaw_memory.core.guard import Guard
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.threads import Lane
from openclaw_memory.journal.protocol import Journal
from openclaw_memory.store.database import Busy, Database
from openclaw_memory.store.events import TRIES, Events

_REPLY_WAIT, _BEHIND_WAIT = 0.02, 0.05
_FIRST_WAIT = 1.0
"""Before the follower's first turn nothing can be served, so that one is worth waiting for."""


class Store(Events):
    """With its parts in the open, for the runtime and for the views."""

    def __init__(self, layout: Layout, journal: Journal, database: Database) -> None:
        super().__init__(layout, journal, database)
        self.journal, self.database = journal, database
        self.follower, self.file_views = self._follower, self._file_views
        self.journal_at_hand = None if journal.shared else journal
        """The journal, if a reply may ask it: a shared one may hang."""
        self.takes_hand_edits = not journal.shared
        """A replica's files are one copy among several, so what is changed in them is not taken."""

    async def hear_others(self, audience: Audience, until: float, lane: Lane, guard: Guard) -> bool:
        """Before a reply, take in what other replicas wrote. False if not by `until` (loop time).

        In threads of its own, so that a database that hangs leaves the readers free.
        """
        if self.journal_at_hand:
            return True
        stop = time.monotonic() + until - asyncio.get_running_loop().time()

        def sync() -> bool:
            with guard("views"), suppress(Busy):
                return self.follower.sync(audience, stop)
            return False

        return bool(await lane.run_until(sync, until))

    def sync_briefly(self, audience: Audience, deadline: float) -> bool:
        """In a reply's own thread, take in one slice, if that needs little of its deadline.

        True if the audience's own scopes are then up to date.
        """
        if self.journal_at_hand:
            for_news = min(max(deadline / 10, _BEHIND_WAIT), _FIRST_WAIT)
            wait = for_news if self.follower.is_behind(audience.scopes) else _REPLY_WAIT
            wait = wait if self.follower.has_begun else _FIRST_WAIT
            with suppress(Busy):
                return self.follower.sync(audience.scopes, until=0, wait=wait)
        return False

    @contextmanager
    def reading(self, audience: Audience) -> Iterator[None]:
        """Hold a snapshot of memory.db that this audience may be shown, waiting for one."""
        for _ in range(TRIES):
            with self.snapshot():
                if self.follower.can_serve(self.readable(audience)):
                    yield
                    return
            self.sync(audience)
        raise Busy("the views are being drawn again; try again")

    def rebuild(self) -> None:
        self.journal.check_format()
        self.database.discard()
        self.flush()

    def close(self) -> None:
        self.journal.close()
        self.database.close()
