"""What recording costs: the middleware, durable ingest as a history grows, and event-loop lag.

Unless a row says otherwise, rates are per CPU second of the whole process, with every thread.
Another size: `python -m benchmarks.throughput DATA 1000000`.
"""

import asyncio
import json
import resource
import sqlite3
import sys
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import mean, quantiles
from typing import Any, Literal, TypeVar

from aiohttp import web

from benchmarks import datasets
from openclaw_memory import Chat, JsonRoute, Memory, setup

T = TypeVar("T")

_START = datetime(2024, 1, 1, tzinfo=UTC)
_BATCH = 1000
_REQUESTS, _CONNECTIONS = 50_000, 32
"""Twice what the queue holds, so that it cannot hide a writer that falls behind."""
_BURST = 10_000
_MIDDLEWARE_ROWS = (
    "Middleware requests/s by the wall clock, in a burst that the queue holds",
    "The same for twice what it holds, two messages each, none dropped",
    "The same per CPU second",
    "The same, until all is on the disk and in every view",
)
_START_UP = 2
_QUESTION = "When did we talk about the camping trip?"

_Sender = tuple[Chat, Literal["user", "assistant"]]
_PERSON = Chat("dm", "direct", "main", "bench", "1", "1", "Ann")
_DIRECT: list[_Sender] = [(_PERSON, "user"), (_PERSON, "assistant")]
_ROOM: list[_Sender] = [
    (
        Chat(f"topic:{n % 10}", "group", "main", "bench", "room", str(n % 7), f"Member {n % 7}"),
        "user",
    )
    for n in range(70)
]
"""Seven people in ten sessions. A single scope is the hard case for the index and the facts."""


def run(data: Path, messages: int = 100_000) -> None:
    chats = [
        chat for name in ("locomo", "realtalk") for chat in getattr(datasets, name)(data / name)
    ]
    texts = [line.text for chat in chats for line in chat.lines]
    print("\n## Recording\n\n| Measure | Product | Baseline | Ratio |\n|---|---|---|---|")

    middleware(texts)

    with tempfile.TemporaryDirectory() as folder:
        fts5 = _fts5_rate(Path(folder), texts)
        for name, senders in (("a direct chat", _DIRECT), ("a room", _ROOM)):
            tenth, whole, peak = _alone(_ingest, Path(folder, name), senders, texts, messages)
            _row(f"Ingest in {name}, messages/s", messages / whole, "FTS5 inserts", fts5)
            _row(f"CPU seconds for its {messages:,} messages", whole, "a tenth alone", tenth)
        first, degraded, warm_peak = _alone(_restart, Path(folder, name))
        _row("Peak resident MB while ingesting", peak)
        _row("Peak resident MB after a restart, once recall is warm", warm_peak)
        _row(f"First reply after the restart, ms{' (degraded)' * degraded}", first, "deadline", 250)

    with tempfile.TemporaryDirectory() as folder:
        idle, ingest, upkeep = _alone(_loop_lag, Path(folder), texts)
        _row("Event-loop lag during ingest, p99 ms", ingest, "idle", idle)
        _row("Event-loop lag during upkeep, p99 ms", upkeep, "idle", idle)


def middleware(texts: list[str]) -> None:
    """Bare aiohttp runs between the others, because a machine's speed drifts."""
    modes = ("bare", "off", "bare", "on", "bare")
    first, off, before, on, after = (_alone(_requests_per_second, texts, it) for it in modes)
    for measure, ours, *bare in zip(_MIDDLEWARE_ROWS, on, before, after, strict=True):
        _row(measure, ours, "bare aiohttp", mean(bare))
    ceiling = "By the wall clock with capture off, which no writer can beat"
    _row(ceiling, off[1], "bare aiohttp", mean((first[1], before[1])))


def _row(measure: str, value: float, baseline: str = "", other: float = 0) -> None:
    def shown(number: float) -> str:
        return f"{number:,.0f}" if number >= 100 else f"{number:.1f}"

    against = f"{shown(other)} ({baseline}) | {value / other:.2f}" if baseline else "|"
    print(f"| {measure} | {shown(value)} | {against} |", flush=True)


def _alone(measure: Callable[..., Awaitable[T]], *arguments: Any) -> T:
    """In a new process, so that its memory and caches are its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_run, measure, *arguments).result()


def _run(measure: Callable[..., Any], *arguments: Any) -> Any:
    return asyncio.run(measure(*arguments))


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def _varied(texts: list[str], count: int) -> Iterator[str]:
    """Each with a stray word in it. Mere repeats would hit memos, and add no facts."""
    random, words = Random(0), " ".join(texts).split()
    for text in islice(cycle(texts), count):
        own = text.split(" ")
        own.insert(random.randrange(len(own)), random.choice(words))
        yield " ".join(own)


async def _record(
    memory: Memory, senders: list[_Sender], texts: Iterable[str], start: int = 0
) -> float:
    """The CPU seconds that it takes, with a flush per thousand."""
    began = time.process_time()
    for n, text in enumerate(texts, start):
        (chat, role), at = senders[n % len(senders)], _START + timedelta(seconds=30 * n)
        if not memory.record(chat, text, role=role, id=str(n), at=at):
            raise SystemExit("a message was dropped")
        if (n + 1) % _BATCH == 0:
            await memory.flush()
        elif n % 100 == 0:
            await asyncio.sleep(0)
    await memory.flush()
    return time.process_time() - began


async def _ingest(
    folder: Path, senders: list[_Sender], texts: list[str], count: int
) -> tuple[float, float, float]:
    """Seconds for a tenth and for all, and megabytes. They take turns, as machines change speed."""

    async def afresh(some: Iterable[str]) -> float:
        with tempfile.TemporaryDirectory() as elsewhere:
            async with Memory(elsewhere) as memory:
                return await _record(memory, senders, some)

    await afresh(texts)  # Starting up would flatter the ratio.
    varied, tenth, tenths, whole = _varied(texts, count), count // 10, [], 0.0
    async with Memory(folder) as memory:
        for start in range(0, count, 2 * tenth):
            whole += await _record(memory, senders, islice(varied, 2 * tenth), start)
            tenths.append(await afresh(islice(_varied(texts, count), tenth)))
    return mean(tenths), whole, _peak_megabytes()


def _fts5_rate(folder: Path, texts: list[str], count: int = 100_000) -> float:
    with closing(sqlite3.connect(folder / "fts5.db")) as db:
        db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE VIRTUAL TABLE messages USING fts5(text, tokenize = porter);"
        )
        rows, began = ((text,) for text in cycle(texts)), time.process_time()
        for _ in range(count // _BATCH):
            with db:
                db.executemany("INSERT INTO messages VALUES (?)", islice(rows, _BATCH))
        return count / (time.process_time() - began)


async def _restart(folder: Path) -> tuple[float, bool, float]:
    async with Memory(folder) as memory:
        began, (chat, _) = time.perf_counter(), _ROOM[0]
        memory.record(chat, _QUESTION, id="asked")
        first = await memory.context(chat, _QUESTION, id="asked")
        taken = time.perf_counter() - began
        await memory.search(chat, _QUESTION)
    return taken * 1000, first.degraded, _peak_megabytes()


async def _loop_lag(folder: Path, texts: list[str]) -> list[float]:
    async with Memory(folder) as memory:
        ingest = _record(memory, _ROOM, _varied(texts, 20_000))
        phases = (asyncio.sleep(2), ingest, memory.heartbeat(force=True))
        percentiles = []
        for phase in phases:
            with _watch_lag() as lags:
                await phase
            percentiles.append(quantiles(lags, n=100)[98] * 1000)
        return percentiles


@contextmanager
def _watch_lag() -> Iterator[list[float]]:
    lags: list[float] = []

    async def watch() -> None:
        while True:
            began = time.perf_counter()
            await asyncio.sleep(0.005)
            lags.append(time.perf_counter() - began - 0.005)

    watcher = asyncio.create_task(watch())
    yield lags
    watcher.cancel()


async def _requests_per_second(texts: list[str], capture: str) -> list[float]:
    """For each of `_MIDDLEWARE_ROWS`. `capture` is `on`, `off`, or `bare` for no middleware."""

    async def answer(request: web.Request) -> web.Response:
        return web.json_response({"text": f"Noted, number {(await request.json())['id']}."})

    with tempfile.TemporaryDirectory() as folder:
        app, memory = web.Application(), Memory(folder, {"capture": {"enabled": capture == "on"}})
        app.router.add_post("/chat", answer)
        if capture != "bare":
            setup(app, memory, routes={"/chat": JsonRoute(token="bench")})
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        with ProcessPoolExecutor(1, get_context("spawn")) as client:
            await asyncio.sleep(_START_UP)
            began = time.process_time()
            sending = client.submit(_run, _send, runner.addresses[0][1], texts)
            burst, whole = await asyncio.wrap_future(sending)
            answered = time.process_time()
        await memory.flush()
        flushed = time.process_time()
        await runner.cleanup()
        journal = Path(folder).glob(".openclaw/memory/events/*/*.jsonl")
        stored = sum(path.read_bytes().count(b'{"type":"message"') for path in journal)
        if stored != (capture == "on") * 2 * _REQUESTS:
            raise SystemExit(f"only {stored} messages were stored")
    return [_BURST / burst, *(_REQUESTS / it for it in (whole, answered - began, flushed - began))]


async def _send(port: int, texts: list[str]) -> tuple[float, float]:
    """Raw sockets, so that the server is the slow side. Seconds for the burst, and for all."""
    head = "POST /chat HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer bench\r\nContent-Length: "
    requests = []
    for n, text in enumerate(_varied(texts, _REQUESTS)):
        chat = {"session_key": f"dm:{n % 10}", "kind": "direct", "sender_id": str(n % 10)}
        body = json.dumps({"chat": chat, "id": str(n), "text": text})
        requests.append(f"{head}{len(body)}\r\n\r\n{body}".encode())
    unsent, times = iter(requests), [time.monotonic()]

    async def connection() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for request in unsent:
            writer.write(request)
            await reader.readuntil(b'."}')
            times.append(time.monotonic())
        writer.close()

    async with asyncio.timeout(600):
        await asyncio.gather(*(connection() for _ in range(_CONNECTIONS)))
    return times[_BURST] - times[0], times[-1] - times[0]


if __name__ == "__main__":
    run(Path(sys.argv[1]), *map(int, sys.argv[2:]))
