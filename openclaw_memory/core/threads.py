"""One agent's share of a pool of threads."""

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")

_BACKLOG = 500


class Lane:
    """Runs at most `width` calls at a time, so that an agent that hangs leaves the pool usable."""

    def __init__(self, pool: Executor, width: int) -> None:
        self._pool, self._free, self._lock = pool, width, Lock()
        self._waiting: deque[tuple[Future[Any], Callable[[], Any]]] = deque()

    async def run(self, work: Callable[[], T]) -> T:
        return await self._submit(work)

    async def run_until(self, work: Callable[[], T], until: float) -> T | None:
        """None unless `work` ends by `until` (loop time). If not begun by then, it never is."""
        if len(self._waiting) >= _BACKLOG:
            return None
        running = self._submit(work)
        try:
            await asyncio.wait([running], timeout=until - running.get_loop().time())
            return running.result() if running.done() else None
        finally:
            running.cancel()

    def _submit(self, work: Callable[[], T]) -> asyncio.Future[T]:
        future: Future[T] = Future()
        with self._lock:
            if self._free:
                self._pool.submit(self._work)
                self._free -= 1
            self._waiting.append((future, work))
        return asyncio.wrap_future(future)

    def _work(self) -> None:
        while call := self._take():
            future, work = call
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(work())
                except BaseException as error:  # noqa: BLE001 (raised where it is awaited)
                    future.set_exception(error)
            if self._waiting:
                with suppress(RuntimeError):  # The pool is closed, so this thread does the rest.
                    self._pool.submit(self._work)  # To the back, so that busy agents take turns.
                    return

    def _take(self) -> tuple[Future[Any], Callable[[], Any]] | None:
        with self._lock:
            if self._waiting:
                return self._waiting.popleft()
            self._free += 1
            return None
