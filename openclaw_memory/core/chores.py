"""Recurring background work, which holds a thread only while it runs."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from threading import Condition, Thread

from openclaw_memory.core.threads import Pool

_IDLE_ROUNDS_A_SECOND = 50
"""Over all chores, so that many idle agents cost little more than a few."""


class Timer:
    """One thread, which hands each chore to its pool when it is due. It ends with the last."""

    def __init__(self) -> None:
        self.chores: set[Chore] = set()
        self.changed = Condition()
        """Guards the chores' state too."""
        self._is_running = False

    def add(self, chore: "Chore") -> None:
        with self.changed:
            if not self._is_running:
                Thread(target=self._run, name="openclaw-memory-timer", daemon=True).start()
                self._is_running = True
            self.chores.add(chore)

    def _run(self) -> None:
        with self.changed:
            while self.chores:
                now = time.monotonic()
                due = min(chore.begin_if_due(now) for chore in self.chores)
                self.changed.wait(None if due == math.inf else due - now)
            self._is_running = False


class Chore:
    """Runs `step` again and again, never twice at once.

    `step` must not raise. It returns the seconds until its next round, or None if it has nothing
    to do: then it runs after `every` seconds, or later if the timer has many chores.
    """

    def __init__(
        self, timer: Timer, pool: Pool, step: Callable[[], float | None], every: float
    ) -> None:
        self._timer, self._pool, self._step, self._every = timer, pool, step, every
        self._due = math.inf
        self._round: Future[None] | None = None
        """While it waits for a thread or runs."""
        self._asked = math.inf
        """The shortest pause that was asked for during that round."""

    def start(self, delay: float) -> None:
        self._timer.add(self)
        self.wake(delay)

    def wake(self, delay: float | None = None) -> None:
        """Have a round begin within `delay` (or `every`) seconds of now, or of this one's end."""
        delay = self._every if delay is None else delay
        with self._timer.changed:
            if self._round:
                self._asked = min(self._asked, delay)
            elif (due := time.monotonic() + delay) < self._due and self in self._timer.chores:
                self._due = due
                if delay:
                    self._timer.changed.notify()
                else:
                    self.begin_if_due(due)

    async def stop(self, timeout: float) -> None:
        with self._timer.changed:
            self._timer.chores.discard(self)
            self._timer.changed.notify()
            running = None if not self._round or self._round.cancel() else self._round
        if running:
            await asyncio.wait([asyncio.wrap_future(running)], timeout=timeout)

    def begin_if_due(self, now: float) -> float:
        """For the timer, with its lock held. Returns when to ask again."""
        if self._due <= now:
            self._due, self._round = math.inf, Future()
            self._pool.submit(self._run)
        return self._due

    def _run(self) -> bool:
        with self._timer.changed:
            if not (round := self._round) or not round.set_running_or_notify_cancel():
                return False
            self._asked = math.inf
        pause = self._step()
        with self._timer.changed:
            if pause is None:
                pause = max(self._every, len(self._timer.chores) / _IDLE_ROUNDS_A_SECOND)
            pause = min(pause, self._asked)
            again = not pause and self in self._timer.chores
            self._round = Future() if again else None
            self.wake(pause)
        round.set_result(None)
        return again
