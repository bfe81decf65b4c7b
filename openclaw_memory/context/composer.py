"""Puts a context together within its deadline."""

import asyncio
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
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, Stats
from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import is_conversation, sender_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import Context, Hit, Turn
from openclaw_memory.core.threads import Lane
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
    readers: Lane
    spare: Lane
    followers: Lane

    async def compose(self, draft: Draft) -> Context:
        start = asyncio.get_running_loop().time()
        deadline = self.settings.recall.deadline_ms / 1000
        with self._step(draft, "context"):
            await self._prepare(draft, start + deadline * _JOURNAL_BY)
            audience, until = draft.request.audience, start + deadline * _REPLICAS_BY
            if not await self.store.hear_others(audience, until, self.followers, self.guard):
                draft.degraded = True
            await self.readers.run_until(
                partial(self._from_views, draft), start + deadline * _SEARCH_BY
            )
        if draft.recall is None or draft.recent is None:
            draft.degraded = True
            with self._step(draft, "context"):
                await self.spare.run_until(
                    partial(self._from_files, draft), start + deadline * _FILES_BY
                )
        context = self._finish(draft)
        self.stats.answered(asyncio.get_running_loop().time() - start, context.degraded)
        return context

    async def _prepare(self, draft: Draft, until: float) -> None:
        request, now = draft.request, asyncio.get_running_loop().time
        draft.request = replace(request, text="")

        def clean() -> bool:
            draft.request = replace(request, text=sanitise(request.text, self.settings))
            return True

        if len(request.text) <= _INLINE_CHARS:
            clean()
        elif not await self.readers.run_until(clean, until):
            draft.degraded = True
        try:
            await self.writer.wait_for(request.audience, until - now())
        except Unavailable:  # The writer has counted whatever is at fault.
            draft.degraded = True
        if self.settings.recall.enabled:
            with self._step(draft, "embedding"):
                draft.request = await self.searcher.prepare(draft.request, max(until - now(), 0))

    def _from_views(self, draft: Draft) -> None:
        audience = draft.request.audience
        with self._step(draft, "hand edits"), suppress(Busy):
            self.knowledge.notice_edits(audience)
        with self._step(draft, "views"):
            self.store.sync_briefly(audience)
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
