"""Steady traffic on top of a backlog, to see replies stay whole and memory level off. Linux only.

The backlog is history that no job and no embedder has seen. New people, threads and words keep
coming, so whatever is kept for each of them shows. `--caches` shrinks the bound of every cache, and
of the links index, so that minutes fill them as hours would. Small caches make every context a cold
one, so lower `--rate` with them.
"""

import argparse
import asyncio
import random
import string
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import fmean, linear_regression, median, quantiles
from typing import Any, NamedTuple

from benchmarks import bounds, datasets
from benchmarks.harness import table
from openclaw_memory import Chat, Memory
from openclaw_memory.core.config.settings import LinkSettings
from openclaw_memory.operator import Operator

SESSIONS = 2000
_TURNS_A_TICK = 5
"""Each is a message and its reply. The first also asks for a context."""
_NEW_SESSIONS_A_TICK, _NEW_WORDS_A_MESSAGE = 0.25, 0.1
_ROW_SECONDS = 30
_BACKLOG_DAYS, _FLUSH_EVERY = 14, 10_000
_FULL = 0.9
_COLUMNS = (
    "Minute | MB | Of files, MB | Objects, thousands | Handles | Threads | Tasks | Full caches "
    "| CPU % | Context p50 / p99 ms | Degraded"
)


class _Usage(NamedTuple):
    resident: float
    of_files: float
    objects: float
    handles: int
    threads: int
    tasks: int


def _chat(n: int, rooms: int) -> Chat:
    """Half are direct chats, and half are threads in rooms of a thousand members in all."""
    if n % 2:
        return Chat(f"dm:{n}", "direct", "main", "soak", str(n), str(n), f"Person {n}")
    room, member = str(n % (2 * rooms)), n % SESSIONS + 1
    return Chat(f"thread:{n}", "group", "main", "soak", room, str(member), f"Person {member}")


async def _fill(texts: list[str], count: int, rooms: int, folder: str) -> None:
    rng, now = random.Random(1), datetime.now(UTC)
    async with Memory(folder) as memory:
        # Session by session, which is quicker to store.
        for done, n in enumerate(sorted(rng.randrange(SESSIONS) for _ in range(count // 2)), 1):
            at = now - timedelta(days=rng.uniform(0, _BACKLOG_DAYS))
            memory.record(_chat(n, rooms), rng.choice(texts), at=at)
            memory.record(_chat(n, rooms), rng.choice(texts), at=at, role="assistant")
            if 2 * done % _FLUSH_EVERY == 0:
                await memory.flush()
        await memory.flush()


def fill(texts: list[str], count: int, rooms: int, folder: str) -> None:
    asyncio.run(_fill(texts, count, rooms, folder))


def _usage() -> _Usage:
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    resident, of_files = (int(status[key].split()[0]) / 1024 for key in ("VmRSS", "RssFile"))
    handles = len(list(Path("/proc/self/fd").iterdir()))
    objects, tasks = sys.getallocatedblocks() / 1000, len(asyncio.all_tasks())
    return _Usage(resident, of_files, objects, handles, threading.active_count(), tasks)


def _median_and_most(samples: list[_Usage]) -> str:
    columns = zip(*samples, strict=True)
    return " | ".join(f"{median(each):.0f} ({max(each):.0f})" for each in columns)


def _print_growth(samples: list[_Usage], caches: list[bounds.Bound]) -> None:
    def row(third: int) -> tuple[str, ...]:
        some = samples[len(samples) * third // 3 : len(samples) * (third + 1) // 3]
        minutes = [second / 60 for second in range(len(some))]
        rows = ((it.resident, it.resident - it.of_files, it.objects) for it in some)
        slopes = (linear_regression(minutes, each).slope for each in zip(*rows, strict=True))
        return ("First", "Second", "Last")[third], *(f"{slope:+.2f}" for slope in slopes)

    header = "Third", "MB", "Without files, MB", "Objects, thousands"
    table("Growth a minute", header, map(row, range(3)))
    used = sorted((it for it in caches if it.reached), key=lambda it: -it.reached)
    rows = ((it.name, f"{it.room:,.0f}", f"{min(it.reached, 1):.0%}") for it in used)
    table("Caches", ("", "Bound, in bytes, characters or entries", "Reached"), rows)
    print(f"\nUnused: {', '.join(it.name for it in caches if not it.reached)}.")


async def soak(
    memory: Memory, texts: list[str], minutes: float, rooms: int, rate: int, share: float
) -> None:
    rng, latencies, degraded, dropped = random.Random(0), [], [], 0

    def some_text() -> str:
        if rng.random() < _NEW_WORDS_A_MESSAGE:
            return f"{rng.choice(texts)} {''.join(rng.choices(string.ascii_lowercase, k=7))}"
        return rng.choice(texts)

    async def turn(tick: int, n: int) -> None:
        nonlocal dropped
        oldest, id = int(tick * _NEW_SESSIONS_A_TICK), f"{tick}:{n}"
        chat, text = _chat(oldest + rng.randrange(SESSIONS), rooms), some_text()
        dropped += not memory.record(chat, text, id=id)
        if n == 0:
            began = time.perf_counter()
            degraded.append((await memory.context(chat, text, id=id)).degraded)
            latencies.append((time.perf_counter() - began) * 1000)
        dropped += not memory.record(chat, some_text(), role="assistant")

    print(f"| {_COLUMNS} |\n" + "|---" * (_COLUMNS.count("|") + 1) + "|")
    async with memory:
        caches, samples = bounds.shrunk_to(share), []
        start, each_second = time.monotonic(), max(round(rate / 2 / _TURNS_A_TICK), 1)
        ticks = each_second * _ROW_SECONDS
        async with asyncio.TaskGroup() as turns:
            for row in range(round(minutes * 60 / _ROW_SECONDS)):
                cpu, first = time.process_time(), len(degraded)
                for tick in range(row * ticks, (row + 1) * ticks):
                    for n in range(_TURNS_A_TICK):
                        turns.create_task(turn(tick, n))
                    await asyncio.sleep(start + (tick + 1) / each_second - time.monotonic())
                    if tick % each_second == 0:
                        samples.append(_usage())
                        for cache in caches:
                            cache.look()
                cuts, load = quantiles(latencies, n=100), time.process_time() - cpu
                print(
                    f"| {(row + 1) * _ROW_SECONDS / 60:g} "
                    f"| {_median_and_most(samples[-_ROW_SECONDS:])} "
                    f"| {sum(it.reached >= _FULL for it in caches)} "
                    f"of {sum(it.reached > 0 for it in caches)} "
                    f"| {100 * load / _ROW_SECONDS:.0f} | {cuts[49]:.1f} / {cuts[98]:.0f} "
                    f"| {sum(degraded[first:])} |",
                    flush=True,
                )
                latencies.clear()
        overview = await Operator(memory).overview("main")
    _print_growth(samples, caches)
    print(f"\nDegraded: {sum(degraded)} of {len(degraded)}, {100 * fmean(degraded):.2f}%.")
    print(f"Dropped: {dropped}. Faults: {dict(memory.guard.failures) or 'none'}.")
    print(f"Embedded: {overview['embeddings']['coverage']:.0%}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rate", type=int, default=200, help="messages a second, in tens")
    parser.add_argument("--rooms", type=int, default=50)
    parser.add_argument("--backlog", type=int, default=40_000, help="in messages")
    parser.add_argument("--embeddings", action="store_true", help="with the local encoder")
    parser.add_argument("--caches", type=float, default=1, help="as a share of their bounds")
    arguments = parser.parse_args()
    chats = datasets.realtalk(arguments.data / "realtalk")
    texts = [line.text for chat in chats for line in chat.lines]
    keywords = int(LinkSettings().max_keywords * arguments.caches)
    config: dict[str, Any] = {"links": {"max_keywords": keywords}}
    if arguments.embeddings:
        config["embeddings"] = {"provider": "local"}
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as other:  # So that it leaves nothing in this one's heap.
            other.submit(fill, texts, arguments.backlog, arguments.rooms, folder).result()
        memory = Memory(folder, config, heartbeat=True)
        load = arguments.minutes, arguments.rooms, arguments.rate, arguments.caches
        asyncio.run(soak(memory, texts, *load))


if __name__ == "__main__":
    main()
