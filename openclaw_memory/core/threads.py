"""A pool of threads, and one agent's share of it."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from functools import partial
from threading import Condition, Lock, Thread
from typing import Any, TypeVar
from weakref import WeakSet

T = TypeVar("T")

_BACKLOG = 500
_IDLE_SECONDS = 60.0

Job = Callable[[], bool]
"""True to be run again, after the others that wait. It must not raise."""
Around = Callable[[], AbstractContextManager[None]]


class Pool:
    """Unlike an executor's, its threads end when idle, and one that hangs lets the process exit."""

    def __init__(self, name: str, size: int, patience: float = _IDLE_SECONDS) -> None:
        self._name, self._size, self._patience = f"openclaw-memory-{name}", size, patience
        self._jobs: deque[Job] = deque()
        self._threads = self._busy = 0
        self._changed = Condition(Lock())

    def submit(self, job: Job) -> None:
        with self._changed:
            if self._threads < min(self._busy + len(self._jobs) + 1, self._size):
                Thread(target=self._serve, name=self._name, daemon=True).start()
                self._threads += 1
            self._jobs.append(job)
            self._changed.notify()

    def close(self) -> None:
        """From now on, a thread ends as soon as it has nothing to do."""
        with self._changed:
            self._patience = 0
            self._changed.notify_all()
        with _Process.lock:
            _Process.closed.add(self)

    def wait_until_empty(self, timeout: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._threads, timeout)

    def _serve(self) -> None:
        with self._changed:
            while self._changed.wait_for(self._has_news, self._patience) and self._jobs:
                job = self._jobs.popleft()
                self._busy += 1
                self._changed.release()
                again = job()
                self._changed.acquire()
                self._busy -= 1
                if again:
                    self._jobs.append(job)
                del job  # An idle thread must keep no closed agent alive.
            self._threads -= 1
            self._changed.notify_all()

    def _has_news(self) -> bool:
        return bool(self._jobs) or not self._patience


class Lane:
    """Runs at most `width` calls at a time, so that an agent that hangs leaves the pool usable."""

    def __init__(self, pool: Pool, width: int, around: Around = nullcontext) -> None:
        self._pool, self._free, self._around, self._lock = pool, width, around, Lock()
        self._waiting: deque[tuple[asyncio.Future[Any], Callable[[], Any]]] = deque()

    async def run(self, work: Callable[[], T]) -> T:
        return await self._submit(work)

    async def run_until(self, work: Callable[[], T], until: float) -> T | None:
        """None unless `work` ends by `until` (loop time). If not begun by then, it never is."""
        if len(self._waiting) >= _BACKLOG:
            return None
        running = self._submit(work)
        giving_up = running.get_loop().call_at(until, _settle, running, None, None)
        try:
            return await running
        finally:
            giving_up.cancel()

    def _submit(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        with self._lock:
            if self._free:
                self._pool.submit(self._work)
                self._free -= 1
            self._waiting.append((future, partial(copy_context().run, work)))
        return future

    def _work(self) -> bool:
        with self._around():  # First, since a call may be given up while this waits.
            with self._lock:
                call = self._waiting.popleft() if self._waiting else None
            if call and not call[0].done():
                _carry_out(*call)
        with self._lock:
            self._free += not self._waiting
            return bool(self._waiting)


def _carry_out(future: asyncio.Future[T], work: Callable[[], T]) -> None:
    result, fault = None, None
    try:
        result = work()
    except BaseException as error:  # noqa: BLE001 (raised where it is awaited)
        fault = error
    with suppress(RuntimeError):  # The loop has closed, so nobody waits.
        future.get_loop().call_soon_threadsafe(_settle, future, result, fault)


def _settle(future: asyncio.Future[Any], result: object, fault: BaseException | None) -> None:
    if future.done():
        return
    if fault is None:
        future.set_result(result)
    else:
        future.set_exception(fault)


class _Process:
    """What the whole process shares. A forked child starts afresh, having none of the threads."""

    lock: Lock
    closed: WeakSet[Pool]
    setup: Lane

    @classmethod
    def begin(cls) -> None:
        cls.lock, cls.closed = Lock(), WeakSet()
        cls.setup = Lane(Pool("setup", 8, patience=0), 8)


_Process.begin()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_Process.begin)


async def in_thread(work: Callable[[], T]) -> T:
    """For rare work that is no agent's. The event loop's own threads are left to the host."""
    return await _Process.setup.run(work)


def wait_for_closed_pools(timeout: float) -> None:
    """Work that nobody awaits any more goes on in its thread, and may hold a connection."""
    until = time.monotonic() + timeout
    with _Process.lock:
        pools = list(_Process.closed)
    for pool in pools:
        pool.wait_until_empty(until - time.monotonic())
