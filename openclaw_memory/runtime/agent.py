"""One agent's parts, wired together."""

import asyncio
import sqlite3
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import TypeVar

from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.capture.writer import Writer
from openclaw_memory.context.boot import Boot
from openclaw_memory.context.composer import Composer
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, Stats, describe
from openclaw_memory.core.layout import Layout
from openclaw_memory.core.records.base import Clock
from openclaw_memory.core.records.results import HitKind, Hits
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.journal.opening import open_journal
from openclaw_memory.search.request import Request
from openclaw_memory.search.searcher import Searcher
from openclaw_memory.store import ledger, seals
from openclaw_memory.store.database import Database
from openclaw_memory.store.erasures import Erasures
from openclaw_memory.store.saver import Saver
from openclaw_memory.store.store import Store
from openclaw_memory.store.tiers.tiers import Tiers

T = TypeVar("T")

_SETTLE_WAIT = 60.0
_CLOSE_WAIT = 15.0
_EMBEDDING_WAIT = 5.0


class Agent:
    """Making one does no I/O. Its threads start with `start`."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        clock: Clock,
        guard: Guard,
        inherited: Callable[[], Knowledge | None],
    ) -> None:
        self.name, self.layout, self.settings = layout.agent, layout, settings
        self.clock, self.guard, self.stats = clock, guard, Stats()

        schema = ledger.SCHEMA + seals.SCHEMA + Searcher.schema + Tiers.schema + Knowledge.schema
        database = Database(layout.data / "memory.db", schema + Erasures.schema)
        self.store = store = Store(layout, open_journal(layout, settings), database)
        self.searcher = Searcher(database, layout, settings, guard)
        self.tiers = Tiers(store, settings, clock)
        self.knowledge = Knowledge(store, settings, clock, guard, inherited)
        store.follower.views += [self.searcher, self.tiers, self.knowledge]
        store.file_views += [self.tiers, self.knowledge.markdown]

        self.writer = Writer(store, settings, self.knowledge.admit, clock, guard, self.stats)
        store.follower.views += [self.writer.questions, self.writer.erasures]
        self._saver = Saver(store, guard, self.writer.is_flooded)
        self.boot = Boot(store, self.knowledge, settings, clock)
        self.composer = Composer(
            store,
            self.writer,
            self.tiers,
            self.searcher,
            self.knowledge,
            self.boot,
            settings,
            guard,
            self.stats,
        )
        # Not the loop's own threads, which the host needs for its DNS look-ups.
        self._threads = ThreadPoolExecutor(6, "openclaw-memory-call")
        self._embedding: asyncio.Task[None] | None = None
        self._is_closing = False

    def start(self) -> None:
        self.writer.start()
        self._saver.start()

    def start_tasks(self) -> None:
        """Called on the event loop, as often as is convenient."""
        if self._embedding is None and not self._is_closing:
            self._embedding = asyncio.create_task(self.searcher.run())

    async def call(self, work: Callable[[], T]) -> T:
        """Run blocking work on the store for an explicit call, so that a fault raises clearly."""
        erasures, before = self.writer.erasures, self.writer.erasures.noticed
        try:
            with self._explained():
                return await asyncio.get_running_loop().run_in_executor(self._threads, work)
        finally:
            if erasures.noticed != before:  # The work may have handled the text up to its end.
                erasures.empty_caches()

    def with_earlier_rooms(self, audience: Audience) -> Audience:
        with self.store.database.read() as db:
            return ledger.with_earlier_rooms(db, audience)

    async def settle(self, audience: Audience | None = None) -> None:
        """Have memory.db hold all that was recorded: for this audience, or for everyone."""
        if audience:
            await self.composer.settle(audience, _SETTLE_WAIT)
            await self.call(lambda: self.knowledge.notice_edits(audience))
            await self.call(lambda: self.store.follower.catch_up_for(audience))
        else:
            await self.writer.settle(self.writer.queue.scopes(), _SETTLE_WAIT)
            await self.call(self.store.follower.catch_up)

    async def flush(self) -> None:
        await self.writer.settle(self.writer.queue.scopes(), _SETTLE_WAIT)
        # Only a look at each file finds what was changed by hand, so our own flushes take none.
        await self.call(self.store.follower.look_closely)
        await self.call(self.knowledge.markdown.look_at_all)
        await self.call(self.store.flush)

    async def search(
        self,
        audience: Audience,
        query: str,
        limit: int,
        *,
        kinds: Collection[HitKind] | None = None,
        explain: bool = False,
        runbook: str | None = None,
    ) -> Hits:
        await self.settle(audience)
        audience = await self.call(lambda: self.with_earlier_rooms(audience))
        request = Request(
            audience=audience,
            text=await self.call(lambda: sanitise(query, self.settings)),
            now=self.clock(),
            kinds=frozenset(kinds) if kinds else None,
            explain=explain,
        )
        request = await self.searcher.prepare(request, _EMBEDDING_WAIT)

        def search() -> Hits:
            with self.store.reading(audience):
                facts = self.knowledge.passages(audience)
                registers = self.boot.registers(self.boot.runbook(audience, runbook))
                informed = replace(request, facts=facts, granted_registers=registers)
                return self.searcher.search(informed, limit)

        return await self.call(search)

    async def close(self) -> None:
        """Store what waits, as far as the disk allows. The rest is counted as dropped."""
        self._is_closing = True
        if self._embedding:
            self._embedding.cancel()
            with self.guard("embedding"), suppress(asyncio.CancelledError):
                await self._embedding
        with self.guard("closing"):
            await self.writer.settle(self.writer.queue.scopes(), _CLOSE_WAIT)
        await asyncio.gather(self.writer.stop(_CLOSE_WAIT), self._saver.stop(_CLOSE_WAIT))
        with self.guard("closing"):
            await self.call(lambda: self.store.flush(within=_CLOSE_WAIT))
        with self.guard("closing"):
            await self.call(self._let_go_of_files)
        await self.searcher.aclose()
        self.composer.close()
        self._threads.shutdown(wait=False)
        self.store.close()
        self.writer.erasures.empty_caches()

    def _let_go_of_files(self) -> None:
        if not (keeper := self.knowledge.notes.keeper).is_idle:
            with self.store.file_lock():
                keeper.settle(is_last=True)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.OperationalError) as error:
            cause = describe(error)
            raise Unavailable(f"{self.layout.data} cannot be used now ({cause})") from error
