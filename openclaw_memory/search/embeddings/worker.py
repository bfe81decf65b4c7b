"""Embeds messages in the background, and queries when that can be done in time."""

import asyncio
import time
import weakref
from collections import deque
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from openclaw_memory.core.config.recall import EmbeddingSettings
from openclaw_memory.core.errors import Unavailable
from openclaw_memory.core.guard import Guard, describe
from openclaw_memory.core.records.events import Event, Message
from openclaw_memory.core.threads import Lane
from openclaw_memory.search.corpus import HeldCorpus
from openclaw_memory.search.embeddings import vectors
from openclaw_memory.search.embeddings.local import DEFAULT_MODEL, LocalEmbedder
from openclaw_memory.search.embeddings.protocol import (
    Embedder,
    Embedding,
    Postponed,
    Refused,
    Vectors,
)
from openclaw_memory.store.database import Database, generation
from openclaw_memory.store.queries import Queries

_MOST_CHARS, _FEWEST_CHARS = 2000, 100
_PER_STEP = 32
_TICK = 0.05
_POLL_SECONDS = 5.0
"""How soon another process's messages are noticed."""
_FIRST_RETRY, _LAST_RETRY = 0.5, 60.0
_MISSES_BEFORE_REST, _REST_SECONDS = 3, 5.0
_FAIR_WAIT = 0.05
"""With less time than this, a miss says more of the load than of the model."""
_UNRELATED = [
    "The train was late again this morning.",
    "Could you water my tomatoes?",
    "She plays the cello beautifully.",
    "Our invoice total looks wrong to me.",
]


Embed = Callable[[list[str]], Awaitable[list[Vectors | None]]]
Read = Callable[[Sequence[Message], str, Embed], Awaitable[None]]
"""Given the turns that are being embedded, the name of the vectors' space, and the model."""


def embedder_for(settings: EmbeddingSettings, lane: Lane) -> Embedder:
    if settings.provider == "local":
        return LocalEmbedder(settings.model or DEFAULT_MODEL, lane)
    from openclaw_memory.search.embeddings.remote import RemoteEmbedder  # httpx is slow to import.

    return RemoteEmbedder(settings)


def _as_said(turn: Message) -> str:
    return f"{turn.name}: {turn.text}" if turn.role == "user" and turn.name else turn.text


class EmbeddingWorker:
    def __init__(self, embedder: Embedder, database: Database, guard: Guard, lane: Lane) -> None:
        self._lane, self._news = lane, asyncio.Event()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._embedder, self._database, self._guard = embedder, database, guard
        self._held_corpora: deque[weakref.ref[HeldCorpus]] = deque(maxlen=1024)
        self._baseline: float | None = None
        self._blank = np.zeros(0, np.float32)
        self._space = ""
        self._error: str | None = None
        self._misses, self._rest_until = 0, 0.0
        self._postponed_to = 0.0

    def notice(self, held: HeldCorpus) -> None:
        """From any thread: these facts or notes have changed."""
        self._held_corpora.append(weakref.ref(held))
        self.wake()

    def wake(self) -> None:
        """From any thread: there may be something to embed."""
        if loop := self._loop:
            with suppress(RuntimeError):  # The loop has ended.
                loop.call_soon_threadsafe(self._news.set)

    async def embed_query(self, text: str, timeout: float) -> Embedding | None:
        """None if the model is slow or down. One that keeps missing is left alone for a while."""
        if timeout <= 0 or time.monotonic() < max(self._rest_until, self._postponed_to):
            return None
        with self._guard("embedding"):
            try:
                async with asyncio.timeout(timeout):
                    baseline = await self._calibrate()
                    (vector,) = await self._embed_each([text])
            except TimeoutError:
                if timeout < _FAIR_WAIT:
                    return None
            else:
                self._misses = 0
                return None if vector is None else Embedding(self._space, vector, baseline)
        self._misses += 1
        if self._misses >= _MISSES_BEFORE_REST:
            self._rest_until = time.monotonic() + _REST_SECONDS
        return None

    async def run(self, read: Read | None) -> None:
        retry, tidied = _FIRST_RETRY, False
        self._loop = asyncio.get_running_loop()
        while True:
            self._news.clear()
            with self._guard("embedding") as attempt:
                await self._calibrate()
                while await self._embed_messages(read) | await self._embed_passages():
                    retry, self._error = _FIRST_RETRY, None
                if not tidied:
                    await self._lane.run(self._drop_other_spaces)
                    tidied = True
            self._error = describe(attempt.error) if attempt.error else None
            if attempt.error:
                await asyncio.sleep(retry)
                retry = min(retry * 2, _LAST_RETRY)
                continue
            with suppress(TimeoutError):
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._news.wait()
            await asyncio.sleep(_TICK)  # The news comes before its transaction ends.

    def health(self) -> dict[str, Any]:
        with self._database.read() as db:
            counts, messages = vectors.counts(db), Queries(self._database).count_messages()
        # A process that has not asked the model yet does not know its size.
        mine = (space for space in counts if space.rpartition("/")[0] == self._embedder.model)
        embedded = counts.get(self._space or next(mine, ""), 0)
        return {
            "mode": "hybrid" if embedded and not self._error else "keywords",
            "model": self._embedder.model,
            "coverage": embedded * 10_000 // messages / 10_000 if messages else 1.0,
            "models": counts,
            "error": self._error,
        }

    async def aclose(self) -> None:
        await self._embedder.aclose()

    async def _calibrate(self) -> float:
        """Learn the model's size, and how alike it finds texts that are not."""
        if self._baseline is None:
            rows = await self._embed(_UNRELATED)
            between = (rows @ rows.T)[np.triu_indices(len(rows), 1)]
            self._space, self._blank = self._space_of(rows[0]), np.zeros_like(rows[0])
            self._baseline = float(np.clip(between.mean(), 0, 0.85))
        return self._baseline

    async def _embed(self, texts: list[str]) -> Vectors:
        while (wait := self._postponed_to - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        try:
            rows = await self._embedder.embed([text[:_MOST_CHARS].strip() or "-" for text in texts])
        except Postponed as error:
            self._postponed_to = time.monotonic() + error.seconds
            raise
        if self._space and self._space != self._space_of(rows[0]):
            self._space, self._baseline = "", None
            raise Unavailable(f"{self._embedder.model} changed its size; embedding afresh")
        return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9), np.float32)

    async def _embed_each(self, texts: list[str]) -> list[Vectors | None]:
        """None for a text that the model refuses, so that it cannot hold up the rest."""
        if not texts:
            return []
        try:
            return list(await self._embed(texts))
        except Refused:
            if (half := len(texts) // 2) == 0:
                await self._embed(_UNRELATED[:1])  # Raises if the fault is not the text's.
                return [await self._embed_start(texts[0][:_MOST_CHARS])]
            return await self._embed_each(texts[:half]) + await self._embed_each(texts[half:])

    async def _embed_start(self, text: str) -> Vectors | None:
        """As much as the model takes. A short text is tried again whole, as a fault may pass."""
        for share in (2, 4, 16):
            with suppress(Refused):
                rows = await self._embed([text[: max(len(text) // share, _FEWEST_CHARS)]])
                return np.asarray(rows[0], np.float32)
        return None

    async def _embed_new(
        self, known: Mapping[str, Vectors | None], texts: list[str]
    ) -> list[Vectors | None]:
        new = [text for text in texts if text not in known]
        known = {**known, **dict(zip(new, await self._embed_each(new), strict=True))}
        return [known[text] for text in texts]

    async def _embed_messages(self, read_again: Read | None) -> bool:
        space = self._space

        def read() -> tuple[str, dict[str, tuple[int, list[Event]]]]:
            with self._database.read() as db:
                return generation(db), vectors.pending(db, space, _PER_STEP)

        def write() -> None:
            with self._database.write() as db:
                if generation(db) != read_from:
                    return
                for turn, row in zip(turns, rows, strict=True):
                    if row is not None:
                        vectors.store(db, space, turn, row)
                for scope, (cursor, _) in work.items():
                    vectors.advance(db, space, scope, cursor)

        read_from, work = await self._lane.run(read)
        if work:
            turns = [e for _, events in work.values() for e in events if isinstance(e, Message)]
            texts = list(map(_as_said, turns))
            rows = await self._embed_each(texts)
            if read_again and turns:  # First, so that a message with a vector has been read too.
                known = dict(zip(texts, rows, strict=True))
                await read_again(turns, space, partial(self._embed_new, known))
            await self._lane.run(write)
        return bool(work)

    async def _embed_passages(self) -> bool:
        """Facts and notes that are being searched. Their vectors are kept in RAM only."""
        while self._held_corpora:
            held, space = self._held_corpora[0](), self._space
            if held and (texts := held.unembedded(space, _PER_STEP)):
                rows = await self._embed_each(list(texts.values()))
                kept = (vectors.quantised(self._blank if row is None else row) for row in rows)
                held.keep_vectors(space, dict(zip(texts, kept, strict=True)))
                return True
            self._held_corpora.popleft()
        return False

    def _drop_other_spaces(self) -> None:
        with self._database.write() as db:
            vectors.drop_other_spaces(db, self._space)

    def _space_of(self, vector: Vectors) -> str:
        return f"{self._embedder.model}/{len(vector)}"
