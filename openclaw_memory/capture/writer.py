"""The chore that moves one agent's queue into the journal and keeps its views following."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Container, Iterable, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress

from openclaw_memory.capture.intake import Intake, reason_to_skip
from openclaw_memory.capture.questions import Questions
from openclaw_memory.capture.queue import CaptureQueue, Waiting
from openclaw_memory.core.audience import Audience
from openclaw_memory.core.chores import Chore
from openclaw_memory.core.config.settings import Settings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, Stats, describe
from openclaw_memory.core.precedence import others_wait
from openclaw_memory.core.records.base import Clock
from openclaw_memory.core.records.chat import AGENT_SCOPE, Chat, platform_of, scope_of, sender_of
from openclaw_memory.core.records.events import MEMBERS_READ, Activity, Event, Message
from openclaw_memory.core.records.incoming import ChatMessage
from openclaw_memory.store.database import Busy
from openclaw_memory.store.erasures import Erasures
from openclaw_memory.store.store import Store

Gate = Callable[[str, Sequence[Message | Activity]], Sequence[Event]]
"""Given a scope's new messages, the events to journal."""

_BATCH = 4000
_LINGER = 0.05
"""How long a message waits for company when nobody is waiting for it."""
_LOOK_EVERY = 0.5
"""For what other processes have journalled."""
_RETRY_AFTER = 0.5
_LOCK_WAIT = 0.05
_YIELD_AFTER = 0.02
"""How long a batch goes on while someone waits for a part of it."""
_PUT_OFF = 300
"""How many messages may be kept waiting while replies catch up after a pause."""
_FAILURES_IN_A_BATCH = 3
"""More would only show again that the journal is away, and take time from replies."""


class Writer:
    """`chore` is given the step to repeat."""

    def __init__(
        self,
        store: Store,
        settings: Settings,
        gate: Gate,
        clock: Clock,
        guard: Guard,
        stats: Stats,
        chore: Callable[[Callable[[], float | None], float], Chore],
    ) -> None:
        self.queue = CaptureQueue(settings.capture)
        self.erasures = Erasures(store.database)
        self.questions = Questions(store.journal)
        self._store, self._settings, self._gate = store, settings, gate
        self._clock, self._guard, self._stats = clock, guard, stats
        self._intake = Intake(settings)
        self._platforms_noted: deque[str] = deque(maxlen=100)
        self._waiters: dict[Future[None], dict[str, int]] = {}
        self._is_hurried = self._is_awake = self._stopping = False
        self.chore = chore(self.step, _LOOK_EVERY)

    def put(self, message: ChatMessage) -> bool:
        """Accept a message or count why not. Never blocks."""
        if reason := reason_to_skip(message, self._settings):
            self._stats.skipped[reason] += 1
            return False
        if len(message.text) > self._settings.capture.max_message_chars:
            return self._drop("too_long")
        if self._stopping:
            return self._drop("closed")
        if (chat := message.chat).member_of:
            self.note_membership(chat)
        if not self.queue.put(scope_of(chat), message, sender_of(chat), self._clock()):
            return self._drop("queue_full")
        if not self._is_awake:
            self._is_awake = True
            self.chore.wake(_LINGER)
        return True

    def note_membership(self, chat: Chat) -> None:
        """Once a direct chat may repeat a room's words, forgetting must look in direct chats."""
        if not chat.member_of or chat.kind != "direct":
            return
        if (platform := platform_of(chat)) not in self._platforms_noted:
            marker = ChatMessage(chat, platform)
            marker.kind = MEMBERS_READ  # Set past the checks: no recorded message may have it.
            if self.queue.put(AGENT_SCOPE, marker, None, self._clock()):
                self._platforms_noted.append(platform)
                self.chore.wake(_LINGER)

    def is_flooded(self) -> bool:
        return len(self.queue) > _BATCH

    async def wait_for(self, audience: Audience | None, timeout: float) -> None:
        """Until the journal has what is queued now: all, or what this audience may read."""
        scopes = self.queue.scopes()
        if audience and scopes:
            sources = audience.sources(self.queue.scopes(audience.own_words), scopes)
            scopes = [source.scope for source in sources]
        if not (tickets := self.queue.last_tickets(scopes)):
            return
        waiter: Future[None] = Future()
        self._waiters[waiter] = tickets
        self._is_hurried = True
        self.chore.wake(0)
        try:
            async with asyncio.timeout(timeout):
                await asyncio.wrap_future(waiter)
        except TimeoutError:
            raise Busy(f"{len(self.queue)} messages still wait for the journal") from None
        finally:
            del self._waiters[waiter]

    async def stop(self, timeout: float) -> None:
        """Whatever is not stored by now is counted as dropped."""
        self._stopping = self._is_hurried = True
        await self.chore.stop(timeout)
        if lost := len(self.queue):
            self._drop("unwritable", lost)

    def _drop(self, reason: str, count: int = 1) -> bool:
        self._stats.drop(reason, count)
        return False

    def step(self) -> float | None:
        """One batch, and one slice of the views. Returns the pause before the next."""
        self._is_hurried = self._is_awake = False
        waiters = self._waiters.copy()
        waits = sorted(waiters.values(), key=len)
        wanted = [scope for tickets in waits for scope in tickets]
        failures = self._write_batch(wanted, set(waits[0] if waits else ()))
        if self.is_flooded() and not (failures or self._waiters):
            return 0  # Views can catch up after a flood, but a full queue would lose messages.
        more = False
        with self._guard("views") as following, suppress(Busy):
            more = self._store.follower.advance(wanted, _LOCK_WAIT)
            self.erasures.look()
        self._answer(failures, waiters)

        if failures:
            self._is_awake = True  # A further message is no reason to try again sooner.
            return _RETRY_AFTER
        if following.error:
            return _LINGER if self.queue else _RETRY_AFTER
        if more or len(self.queue) >= _BATCH or (self._waiters and self.queue):
            return 0
        return _LINGER if self.queue else None

    def _write_batch(self, first: list[str], shortest_wait: set[str]) -> dict[str, Exception]:
        failures: dict[str, Exception] = {}
        batch, awaited = self.queue.peek(_BATCH, first), set(first)
        if awaited and (len(self._waiters) > 1 or others_wait()) and len(self.queue) < _PUT_OFF:
            batch = {scope: waiting for scope, waiting in batch.items() if scope in awaited}
        until = time.monotonic() + _YIELD_AFTER
        for scope, waiting in batch.items():
            if len(failures) >= _FAILURES_IN_A_BATCH and scope not in awaited:
                break
            with self._guard("journal") as attempt:
                self._write(scope, waiting)
            self.queue.remove(scope, 0 if attempt.error else len(waiting))
            if attempt.error:
                failures[scope] = attempt.error
            if shortest_wait == {scope}:  # A reply can have its query embedded meanwhile.
                self._answer({}, ())
            shortest_wait.discard(scope)
            holds_up = self._is_hurried or (awaited and not shortest_wait)
            if holds_up and time.monotonic() > until:
                break
        return failures

    def _write(self, scope: str, waiting: list[Waiting]) -> None:
        cleaned, faulty = [], 0
        for item in waiting:
            with self._guard("cleaning") as attempt:
                if event := self._intake.event(scope, item):
                    cleaned.append(event)
            faulty += attempt.error is not None
        self.questions.link(scope, cleaned)
        admitted = self._gate(scope, cleaned)
        stored = self._store.append(scope, admitted) if admitted else []
        self.questions.note(scope, admitted, stored)

        # Counted only now, because a batch that failed is tried again.
        allowed, new = _count_recorded(admitted), _count_recorded(stored)
        self._stats.counts["recorded"] += new
        self._stats.skipped["empty"] += len(waiting) - len(cleaned) - faulty
        self._stats.skipped["opted_out"] += len(cleaned) - allowed
        self._stats.skipped["duplicate_or_forgotten"] += allowed - new
        if faulty:
            self._drop("cleaning_failed", faulty)

    def _answer(self, failures: dict[str, Exception], since: Container[Future[None]]) -> None:
        """Only those who have waited `since` the batch began are told that it failed."""
        for waiter, tickets in self._waiters.copy().items():
            with suppress(InvalidStateError):  # It timed out, or was answered already.
                if self.queue.has_passed(tickets):
                    waiter.set_result(None)
                elif waiter in since and (failed := failures.keys() & tickets):
                    cause = f"the journal cannot be written ({describe(failures[min(failed)])})"
                    waiter.set_exception(Unavailable(f"{cause}; messages wait in the queue"))


def _count_recorded(events: Iterable[Event]) -> int:
    return sum(isinstance(event, Message | Activity) for event in events)
