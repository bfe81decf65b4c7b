"""Puts a context together within its deadline."""

import asyncio
from collections.abc import Awaitable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from openclaw_memory.capture.intake import sanitise
from openclaw_memory.capture.writer import Writer
from openclaw_memory.context.agenda import Agenda
from openclaw_memory.context.boot import Boot
from openclaw_memory.context.budget import NO_BOOT, BootBlock, Section, fit
from openclaw_memory.context.freshness import Outdated
from openclaw_memory.context.personal import Personal
from openclaw_memory.context.recall import fallback_block, recall_block
from openclaw_memory.context.spans import span_block
from openclaw_memory.context.thoughts import Thoughts
from openclaw_memory.core.audience import Audience, Source
from openclaw_memory.core.config.recall import FIRST_WAIT
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, Stats
from openclaw_memory.core.records.base import event_id
from openclaw_memory.core.records.chat import is_conversation, sender_of
from openclaw_memory.core.records.events import Message
from openclaw_memory.core.records.results import Context, Hit, Turn
from openclaw_memory.core.threads import Lane
from openclaw_memory.facts.knowledge import Knowledge
from openclaw_memory.language import scorer
from openclaw_memory.language.tokens import estimate_tokens
from openclaw_memory.search.request import Request
from openclaw_memory.search.searcher import Searcher
from openclaw_memory.store.database import Busy
from openclaw_memory.store.names import Names
from openclaw_memory.store.store import Store
from openclaw_memory.store.tiers.tiers import Tiers

# Shares of the deadline. What follows the search is kept for answering from files instead.
_SHARES = FIRST_WAIT, 0.5, 0.7, 0.92
_INLINE_CHARS = 20_000
"""A longer message is cleaned off the event loop."""


class ContextOptions(Struct, frozen=True):
    """What a caller asks of a context, beyond the search itself."""

    id: str | None
    have_recent: int
    budget: int
    runbook: str | None
    deadline: float
    """In seconds."""


class _Progress(Struct, frozen=True):
    """A context as far as one thread has got with it."""

    request: Request
    degraded: bool = False
    boot: BootBlock = NO_BOOT
    recent: Sequence[Message] | None = None
    recall: tuple[str, list[Hit]] | None = None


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

    async def compose(self, request: Request, options: ContextOptions) -> Context:
        """From memory.db if it answers in time, and whatever it does not from files."""
        start, deadline = asyncio.get_running_loop().time(), options.deadline
        journal_by, replicas_by, search_by, files_by = (start + deadline * it for it in _SHARES)
        # A thread hands over a better answer at each step, so a slow search does not cost boot.
        of_views = [_Progress(replace(request, text=""))]
        with self.guard("context"):
            of_views[0] = answer = await self._prepare(request, journal_by)
            if not await self.store.hear_others(
                request.audience, replicas_by, self.followers, self.guard
            ):
                answer = replace(answer, degraded=True)
            steps = self._from_views(answer, options)
            await self.readers.run_until(partial(of_views.extend, steps), search_by)
        if (answer := of_views[-1]).recall is None:
            of_files = [answer]
            with self.guard("context"):
                steps = self._from_files(answer, options)
                await self.spare.run_until(partial(of_files.extend, steps), files_by)
            answer = _better(of_views[-1], of_files[-1])
        self.stats.answered(asyncio.get_running_loop().time() - start, answer.degraded)
        return _as_context(answer)

    async def rehearse(self, request: Request, until: float) -> None:
        """Load all that a context for this audience reads. Past `until` it goes on by itself."""

        def load() -> None:
            with self.guard("rehearsal"), self.store.snapshot():
                audience = self.store.with_earlier_rooms(request.audience)
                sources = self.store.sources(audience)
                if self.store.follower.can_serve([source.scope for source in sources]):
                    self.boot.tokens(audience)
                    if self.settings.recall.enabled:
                        names = Names(self.store, audience, sources)
                        asked = replace(request, audience=audience, names=names)
                        self._recall(asked, None, sources, self.settings.recall.budget, NO_BOOT)

        await self.readers.run_until(load, until)

    async def _prepare(self, request: Request, until: float) -> _Progress:
        now, clean = asyncio.get_running_loop().time, partial(sanitise, request.text, self.settings)
        is_short = len(request.text) <= _INLINE_CHARS
        text = clean() if is_short else await self.readers.run_until(clean, until)
        request, degraded = replace(request, text=text or ""), text is None
        storing: Awaitable[bool] = self._is_stored(request.audience, until - now())
        if self.settings.embeddings:
            storing = asyncio.ensure_future(storing)  # The model and the writer work side by side.
        with self.guard("embedding") as embedding:
            if self.settings.recall.enabled:
                request = await self.searcher.prepare(request, max(until - now(), 0))
        return _Progress(request, not await storing or degraded or bool(embedding.error))

    async def _is_stored(self, audience: Audience, timeout: float) -> bool:
        with suppress(Unavailable):  # The writer has counted whatever is at fault.
            await self.writer.wait_for(audience, timeout)
            return True
        return False

    def _from_views(self, answer: _Progress, options: ContextOptions) -> Iterator[_Progress]:
        audience, follower = answer.request.audience, self.store.follower
        with self.guard("hand edits") as edits, suppress(Busy):
            self.knowledge.notice_edits(audience)
        synced: Sequence[str] = ()
        with self.guard("views") as views:
            synced = audience.scopes if self.store.sync_briefly(audience, options.deadline) else ()
        with self.guard("recall"), self.store.snapshot():
            audience = self.store.with_earlier_rooms(audience)
            sources = self.store.sources(audience)
            scopes = [source.scope for source in sources]
            degraded = any((answer.degraded, edits.error, views.error, follower.is_behind(scopes)))
            yield (answer := _Progress(replace(answer.request, audience=audience), degraded))
            if not follower.can_serve(scopes, synced):
                return
            yield (answer := self._with_boot(answer, options, database_ready=True))
            turns = self.tiers.flash(audience.home, audience.chat.session_key)
            yield (answer := self._with_recent(answer, options, turns))
            recall: tuple[str, list[Hit]] = ("", [])
            if self.settings.recall.enabled:
                answering = _being_answered(answer.request, options.id, turns)
                message = next((turn for turn in turns if turn.id == answering), None)
                request = replace(answer.request, names=Names(self.store, audience, sources))
                recall = self._recall(request, message, sources, options.budget, answer.boot)
            yield replace(answer, recall=recall)

    def _recall(
        self,
        request: Request,
        message: Message | None,
        sources: list[Source],
        budget: int,
        boot: BootBlock,
    ) -> tuple[str, list[Hit]]:
        agenda = Agenda(self.knowledge, self.settings, request, message).lines(budget)
        if agenda.is_the_answer:
            return agenda.after("", [])
        audience, budget = request.audience, budget - agenda.tokens
        facts, preferences = self.knowledge.passages(audience), self.knowledge.preferences(audience)
        request = agenda.rest_of(replace(request, facts=facts, preferences=preferences))
        outdating = self.knowledge.outdating(audience)
        if span := span_block(self.store, self.searcher, request, budget, Outdated(outdating)):
            return agenda.after(*span)
        thoughts = Thoughts(self.store, self.searcher, request, sources)
        personal = self._personal(request) if audience.is_person else None
        return agenda.after(
            *recall_block(self.searcher, request, budget, boot, outdating, thoughts, personal)
        )

    def _personal(self, request: Request) -> Personal:
        statements, text = self.knowledge.statements(request.audience), request.text
        if (embedding := request.embedding) is None:
            return Personal(self.store, request, statements, scorer.score(text), {})
        scores = self.knowledge.encoder.score(text, embedding.space, embedding.vector)
        similarities = self.searcher.similarities(embedding, statements.messages)
        return Personal(self.store, request, statements, scores, similarities)

    def _from_files(self, answer: _Progress, options: ContextOptions) -> Iterator[_Progress]:
        """For when memory.db is cold, slow, damaged or being rebuilt."""
        audience = answer.request.audience
        if not answer.boot.text:
            yield (answer := self._with_boot(answer, options, database_ready=False))
        with self.guard("flash"):
            if answer.recent is None:
                flash = self.tiers.flash_on_disk(audience.home, audience.chat.session_key)
                yield (answer := self._with_recent(answer, options, flash.turns if flash else []))
            if self.settings.recall.enabled:
                entries = self.tiers.look_up(audience, answer.request.text)
                recall = fallback_block(entries, answer.request, options.budget, self.settings)
                yield replace(answer, recall=recall)

    def _with_boot(
        self, answer: _Progress, options: ContextOptions, *, database_ready: bool
    ) -> _Progress:
        request, sections = answer.request, list[Section]()
        with self.guard("boot") as instructions:
            if runbook := self.boot.runbook(request.audience, options.runbook):
                request = replace(request, granted_registers=self.boot.registers(runbook))
            sections += self.boot.instructions(request.audience, runbook)
        with self.guard("boot") as memory:
            sections += self.boot.memory(request.audience, database_ready=database_ready)
        degraded = any((answer.degraded, instructions.error, memory.error))
        boot = fit(tuple(sections), self.settings.boot.budget)
        return replace(answer, request=request, degraded=degraded, boot=boot)

    def _with_recent(
        self, answer: _Progress, options: ContextOptions, turns: Sequence[Message]
    ) -> _Progress:
        """With the turns before this one. Recall need not repeat those that the caller has."""
        earlier = turns if is_conversation(answer.request.audience.chat) else ()
        answering = _being_answered(answer.request, options.id, earlier)
        before = [turn for turn in earlier if turn.id != answering]
        known = before[-options.have_recent :] if options.have_recent else []
        exclude = frozenset(filter(None, [answering, *(turn.id for turn in known)]))
        recent = (before if options.id else earlier)[-self.settings.memory_window :]
        request = replace(answer.request, recent=before, exclude=exclude)
        return replace(answer, request=request, recent=recent)


def _being_answered(request: Request, id: str | None, turns: Sequence[Message]) -> str | None:
    if id:
        return event_id(request.audience.home, id)
    sender = sender_of(request.audience.chat)
    last = next((t for t in reversed(turns) if t.role == "user" and t.sender == sender), None)
    return last.id if last and last.text == request.text else None


def _better(of_views: _Progress, of_files: _Progress) -> _Progress:
    """Part by part. memory.db may have answered while the files were read."""
    boot = of_views.boot if of_views.boot.text else of_files.boot
    recent = of_files.recent if of_views.recent is None else of_views.recent
    return _Progress(of_views.request, True, boot, recent, of_views.recall or of_files.recall)


def _as_context(answer: _Progress) -> Context:
    boot, (recall, hits) = answer.boot.text, answer.recall or ("", [])
    turns = [(turn, turn.speaker) for turn in answer.recent or ()]
    names = {turn.sender: who for turn, who in turns if who == turn.name}

    def as_turn(turn: Message, who: str) -> Turn:
        speaker = names.get(who, who) if who == turn.sender else who
        return Turn(role=turn.role, text=turn.marked_text, speaker=speaker, at=turn.at)

    return Context(
        boot=boot,
        recall=recall,
        recent=[as_turn(*it) for it in turns],
        hits=hits,
        tokens=estimate_tokens(boot) + estimate_tokens(recall),
        degraded=answer.degraded,
    )
