"""Erases what a platform has deleted. No platform says so twice, so it keeps trying."""

import asyncio
from collections import deque
from contextlib import suppress
from functools import partial
from itertools import product

from openclaw_memory import Memory, NotAllowed, NotFound, Unavailable
from openclaw_memory_adapters.core.events import SHARED, Deleted

_MAX_WAITING = 100_000
_RETRY_SECONDS = 5
_CLOSING_SECONDS = 30


class Eraser:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._waiting: deque[Deleted] = deque()
        self._worker: asyncio.Task[None] | None = None

    def add(self, deleted: Deleted) -> asyncio.Task[None]:
        """The task ends when nothing is left to erase."""
        if len(self._waiting) < _MAX_WAITING:
            self._waiting.append(deleted)
        else:
            self._memory.guard.trip("deletion", Unavailable("too many are waiting already"))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._keep_trying())
        return self._worker

    async def finish(self) -> None:
        """A last try. It does not rely on the worker, which a closing loop may have cancelled."""
        if worker := self._worker:
            worker.cancel()
            await asyncio.wait([worker])
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await self._erase_waiting()
        if left := sum(len(deleted.ids) for deleted in self._waiting):
            cause = f"deleted messages that are still stored: {left}; see `openclaw-memory forget`"
            self._memory.guard.trip("closing", Unavailable(cause))

    async def _keep_trying(self) -> None:
        await self._erase_waiting()
        while self._waiting:
            await asyncio.sleep(_RETRY_SECONDS)
            await self._erase_waiting()

    async def _erase_waiting(self) -> None:
        """Stops early if the store is away."""
        while self._waiting:
            with self._memory.guard("deletion") as attempt:
                await self._erase(self._waiting[0])
            if isinstance(attempt.error, Unavailable):
                return
            self._waiting.popleft()

    async def _erase(self, deleted: Deleted) -> None:
        for chat, id, part in product(deleted.chats, deleted.ids, ("", SHARED)):
            forget = partial(self._memory.forget, chat=chat, message_id=id + part)
            # Forgetting leaves a tombstone even if it finds nothing, so guesses look first.
            is_sure = deleted.for_good and chat is deleted.chats[0] and not part
            with suppress(NotFound, NotAllowed):  # As when the agent is switched off.
                if is_sure or (await forget(dry_run=True)).erased:
                    await forget()
