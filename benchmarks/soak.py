"""Steady traffic, to see memory, file handles and tasks level off. Linux only."""

import argparse
import asyncio
import random
import resource
import tempfile
import threading
import time
from pathlib import Path
from statistics import median, quantiles

from benchmarks import datasets
from openclaw_memory import Chat, Memory

RATE, SESSIONS = 200, 2000
_TICK = 0.05


def _chat(n: int, rooms: int) -> Chat:
    """A thousand people's direct chats, and a thousand threads spread over the rooms."""
    if n % 2:
        return Chat(f"dm:{n}", "direct", "main", "soak", str(n), str(n), f"Person {n}")
    room = str(n % (2 * rooms))
    return Chat(f"thread:{n}", "group", "main", "soak", room, str(n + 1), f"Person {n + 1}")


def _usage() -> tuple[int, int, int, int]:
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    handles = len(list(Path("/proc/self/fd").iterdir()))
    megabytes = pages * resource.getpagesize() >> 20
    return megabytes, handles, threading.active_count(), len(asyncio.all_tasks())


def _median_and_most(samples: list[tuple[int, int, int, int]]) -> str:
    return " | ".join(f"{median(each):.0f} ({max(each)})" for each in zip(*samples, strict=True))


async def soak(texts: list[str], minutes: int, rooms: int, folder: str) -> None:
    rng, latencies, degraded, dropped = random.Random(0), [], 0, 0

    async def turn(memory: Memory, id: str, with_context: bool) -> None:
        nonlocal degraded, dropped
        chat, text = _chat(rng.randrange(SESSIONS), rooms), rng.choice(texts)
        dropped += not memory.record(chat, text, id=id)
        if with_context:
            began = time.perf_counter()
            context = await memory.context(chat, text, id=id)
            latencies.append((time.perf_counter() - began) * 1000)
            degraded += context.degraded
        dropped += not memory.record(chat, rng.choice(texts), role="assistant")

    print("| Minute | MB | Handles | Threads | Tasks | CPU % | Context p50 / p99 ms | Degraded |")
    print("|---" * 8 + "|")
    async with Memory(folder, heartbeat=True) as memory, asyncio.TaskGroup() as turns:
        start, ticks = time.monotonic(), int(60 / _TICK)
        for minute in range(minutes):
            cpu, samples = time.process_time(), []
            for tick in range(minute * ticks, (minute + 1) * ticks):
                for n in range(int(RATE * _TICK / 2)):
                    turns.create_task(turn(memory, f"{tick}:{n}", with_context=n == 0))
                await asyncio.sleep(start + (tick + 1) * _TICK - time.monotonic())
                if tick % (ticks // 60) == 0:
                    samples.append(_usage())
            cuts, load = quantiles(latencies, n=100), (time.process_time() - cpu) / 0.6
            usage, times = _median_and_most(samples), f"{cuts[49]:.1f} / {cuts[98]:.0f}"
            print(f"| {minute + 1} | {usage} | {load:.0f} | {times} | {degraded} |", flush=True)
            latencies.clear()
            degraded = 0
    print(f"\nDropped: {dropped}. Faults: {dict(memory.guard.failures) or 'none'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--minutes", type=int, default=10)
    parser.add_argument("--rooms", type=int, default=50)
    arguments = parser.parse_args()
    chats = datasets.realtalk(arguments.data / "realtalk")
    with tempfile.TemporaryDirectory() as workspace:
        said = [line.text for chat in chats for line in chat.lines]
        asyncio.run(soak(said, arguments.minutes, arguments.rooms, workspace))
