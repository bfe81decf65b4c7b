"""Puts a context together within its deadline."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.capture.writer import Writer
from openclaw_memory.context.boot import Boot
from openclaw_memory.context.budget import Section, fit
from openclaw_memory.context.recall import fallback_block, recall_block
from openclaw_memory.context.workers import Workers
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, Stats
from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import is_conversation, sender_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import Context, Hit, Turn
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.request import Request
from openclaw_memory.search.searcher import Searcher
from openclaw_memory.store import ledger
from openclaw_memory.store.database import Busy
from openclaw_memory.store.store import Store
from openclaw_memory.store.tiers.tiers import Tiers

# Shares of the deadline. What follows the search is kept for answering from files instead.
_JOURNAL_BY, _REPLICAS_BY, _SEARCH_BY, _FILES_BY = 0.4, 0.5, 0.7, 0.92
_FOLLOW_WAIT = 0.02
_INLINE_CHARS = 20_000
"""A longer message is cleaned off the event loop."""


@dataclass
class Draft:
    """A context in the making. Threads fill it in, and what it holds at the deadline is sent."""

    request: Request
    id: str | None
    have_recent: int
    budget: int
    runbook: str | None
    boot: str = ""
    recent: Sequence[Message] | None = None
    recall: tuple[str, list[Hit]] | None = None
    degraded: bool = False


@dataclass
class Composer:
    store: Store
    writer: Writer
    tiers: Tiers
    searcher: Searcher
    knowledge: Knowledge
    boot: Boot
    settings: Settings
    guard: Guard
    stats: Stats

    def __post_init__(self) -> None:
        self._readers = Workers(4, "reader")
        self._spare = Workers(2, "spare")
        self._followers = Workers(2, "follower")

    async def compose(self, draft: Draft) -> Context:
        start = asyncio.get_running_loop().time()
        deadline = self.settings.recall.deadline_ms / 1000
        with self._step(draft, "context"):
            await self._prepare(draft, start + deadline * _JOURNAL_BY)
            if self.store.journal.shared:
                await self._hear_replicas(draft, start + deadline * _REPLICAS_BY)
            await self._readers.run(partial(self._from_views, draft), start + deadline * _SEARCH_BY)
        if draft.recall is None or draft.recent is None:
            draft.degraded = True
            with self._step(draft, "context"):
                await self._spare.run(
                    partial(self._from_files, draft), start + deadline * _FILES_BY
                )
        context = self._finish(draft)
        self.stats.answered(asyncio.get_running_loop().time() - start, context.degraded)
        return context

    async def settle(self, audience: Audience, timeout: float) -> None:
        """Wait until the journal has all that was recorded and that this audience may read."""
        if self.writer.queue:
            queue = self.writer.queue
            sources = audience.sources(queue.scopes(audience.own_words), queue.scopes())
            await self.writer.settle((source.scope for source in sources), timeout)

    def close(self) -> None:
        self._readers.close()
        self._spare.close()
        self._followers.close()

    async def _prepare(self, draft: Draft, until: float) -> None:
        request, now = draft.request, asyncio.get_running_loop().time
        draft.request = replace(request, text="")

        def clean() -> None:
            draft.request = replace(request, text=sanitise(request.text, self.settings))

        if len(request.text) <= _INLINE_CHARS:
            clean()
        elif not await self._readers.run(clean, until):
            draft.degraded = True
        try:
            await self.settle(request.audience, until - now())
        except Unavailable:  # The writer has counted whatever is at fault.
            draft.degraded = True
        if self.settings.recall.enabled:
            with self._step(draft, "embedding"):
                draft.request = await self.searcher.prepare(draft.request, max(until - now(), 0))

    async def _hear_replicas(self, draft: Draft, until: float) -> None:
        """In threads of its own, so that a database that hangs leaves the readers free."""
        stop = time.monotonic() + until - asyncio.get_running_loop().time()
        current = False

        def catch_up() -> None:
            nonlocal current
            with self.guard("views"), suppress(Busy):
                current = self.store.follower.catch_up_for(draft.request.audience, stop)

        await self._followers.run(catch_up, until)
        if not current:
            draft.degraded = True

    def _from_views(self, draft: Draft) -> None:
        audience = draft.request.audience
        with self._step(draft, "hand edits"), suppress(Busy):
            self.knowledge.notice_edits(audience)
        if not self.store.journal.shared:
            with self._step(draft, "views"), suppress(Busy):
                self.store.follower.follow(audience.scopes, _FOLLOW_WAIT)
        with self._step(draft, "recall"), self.store.database.read() as db:
            audience = ledger.with_earlier_rooms(db, audience)
            draft.request = replace(draft.request, audience=audience)
            scopes = [source.scope for source in ledger.sources(db, audience)]
            if not self.store.follower.can_serve(scopes):
                return
            if self.store.follower.is_behind(scopes):
                draft.degraded = True
            self._add_boot(draft, database_ready=True)
            turns = self.tiers.flash(db, audience.home, audience.chat.session_key)
            request = self._add_recent(draft, turns)
            if not self.settings.recall.enabled:
                draft.recall = ("", [])
                return
            request = replace(request, facts=self.knowledge.passages(audience))
            retracted = self.knowledge.retracted(audience)
            draft.recall = recall_block(self.searcher, request, draft.budget, draft.boot, retracted)

    def _from_files(self, draft: Draft) -> None:
        """For when memory.db is cold, slow, damaged or being rebuilt."""
        audience = draft.request.audience
        if not draft.boot:
            self._add_boot(draft, database_ready=False)
        with self._step(draft, "flash"):
            if draft.recent is None:
                flash = self.tiers.flash_on_disk(audience.home, audience.chat.session_key)
                self._add_recent(draft, flash.turns if flash else [])
            if draft.recall is None and self.settings.recall.enabled:
                entries = self.tiers.look_up(audience, draft.request.text)
                block = fallback_block(entries, draft.request, draft.budget, self.settings)
                draft.recall = draft.recall or block

    def _add_boot(self, draft: Draft, *, database_ready: bool) -> None:
        audience, budget = draft.request.audience, self.settings.boot.budget
        sections: list[Section] = []
        with self._step(draft, "boot"):
            runbook = self.boot.runbook(audience, draft.runbook)
            if runbook:
                draft.request = replace(
                    draft.request, granted_registers=self.boot.registers(runbook)
                )
            sections += self.boot.instructions(audience, runbook)
        with self._step(draft, "boot"):
            sections += self.boot.memory(audience, database_ready=database_ready)
        draft.boot = fit(tuple(sections), budget)

    def _add_recent(self, draft: Draft, turns: Sequence[Message]) -> Request:
        """Note the turns before this one, and that recall need not repeat what the caller has."""
        request = draft.request
        earlier = list(turns) if is_conversation(request.audience.chat) else []
        answering = _being_answered(draft, earlier)
        if draft.id:
            earlier = [turn for turn in earlier if turn.id != answering]
        draft.recent = earlier[-self.settings.memory_window :]

        before = [turn for turn in earlier if turn.id != answering]
        known = before[-draft.have_recent :] if draft.have_recent else []
        exclude = frozenset(filter(None, [answering, *(turn.id for turn in known)]))
        draft.request = replace(request, recent=before, exclude=exclude)
        return draft.request

    @staticmethod
    def _finish(draft: Draft) -> Context:
        boot, (recall, hits) = draft.boot, draft.recall or ("", [])
        recent = [
            Turn(role=turn.role, text=turn.text, speaker=turn.speaker, at=turn.at)
            for turn in draft.recent or ()
        ]
        tokens = estimate_tokens(boot) + estimate_tokens(recall)
        return Context(
            boot=boot,
            recall=recall,
            recent=recent,
            hits=hits,
            tokens=tokens,
            degraded=draft.degraded,
        )

    @contextmanager
    def _step(self, draft: Draft, where: str) -> Iterator[None]:
        with self.guard(where) as attempt:
            yield
        if attempt.error:
            draft.degraded = True


def _being_answered(draft: Draft, turns: Sequence[Message]) -> str | None:
    audience = draft.request.audience
    if draft.id:
        return event_id(audience.home, draft.id)
    sender = sender_of(audience.chat)
    last = next((t for t in reversed(turns) if t.role == "user" and t.sender == sender), None)
    return last.id if last and last.text == draft.request.text else None
