"""Threads that a reply can stop waiting for."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore

_BACKLOG = 500


class Workers:
    def __init__(self, threads: int, name: str) -> None:
        self._pool = ThreadPoolExecutor(threads, f"openclaw-memory-{name}")
        self._places = Semaphore(_BACKLOG)

    async def run(self, work: Callable[[], None], until: float) -> bool:
        """True if `work` ended by `until` (loop time). If not begun by then, it never is."""
        if not self._places.acquire(blocking=False):
            return False
        wanted = True

        def run_if_wanted() -> None:
            self._places.release()
            if wanted:
                work()

        running = asyncio.get_running_loop().run_in_executor(self._pool, run_if_wanted)
        try:
            await asyncio.wait([running], timeout=until - running.get_loop().time())
        finally:
            wanted = False
        if running.done():
            running.result()
        return running.done()

    def close(self) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
