"""The thread that makes the journal durable and keeps the file views drawn.

It is not the writer's, because replies wait for the writer.
"""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from openclaw_memory.core.guard import Guard
from openclaw_memory.store import heap
from openclaw_memory.store.database import Busy
from openclaw_memory.store.store import Store

_EVERY = 1.0
_REST = 3
"""Times as long as a save took. Files may lag behind heavy traffic, and replies may not."""
_LOCK_WAIT = 0.05


class Saver:
    def __init__(self, store: Store, guard: Guard, is_flooded: Callable[[], bool]) -> None:
        self._store, self._guard, self._is_flooded = store, guard, is_flooded
        self._stopping = Event()
        name = f"openclaw-memory-saver-{store.layout.agent}"
        self._thread = Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    async def stop(self, timeout: float) -> None:
        self._stopping.set()
        await asyncio.to_thread(self._thread.join, timeout)

    def _run(self) -> None:
        pause, sync_at = _EVERY, 0.0
        while not self._stopping.wait(pause):
            pause = _EVERY
            with self._guard("files"), suppress(Busy):
                heap.trim_if_due()
                if time.monotonic() >= sync_at:
                    sync_at = time.monotonic() + _EVERY
                    self._store.journal.sync()
                    self._store.follower.look()
                began = time.monotonic()
                if not self._is_flooded() and self._store.save(_LOCK_WAIT):
                    pause = min((time.monotonic() - began) * _REST, _EVERY)
