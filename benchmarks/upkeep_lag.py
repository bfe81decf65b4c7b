"""What upkeep costs its host: `python -m benchmarks.upkeep_lag`.

It measures how late the event loop runs while every job works through a backlog, beside the same
loop idle, and what a heartbeat costs when nothing is due.
"""

import argparse
import asyncio
import random
import statistics
import tempfile
import time
from collections.abc import Awaitable
from datetime import UTC, datetime, timedelta

from benchmarks.year import CHATS, talk
from openclaw_memory import Memory

_TICK = 0.002


async def lag_during(work: Awaitable[object]) -> str:
    task, lags = asyncio.ensure_future(work), []
    started = time.perf_counter()
    while not task.done():
        before = time.perf_counter()
        await asyncio.sleep(_TICK)
        lags.append((time.perf_counter() - before - _TICK) * 1000)
    await task
    p99 = statistics.quantiles(lags, n=100, method="inclusive")[-1]
    return f"{time.perf_counter() - started:.1f} s, lag p99 {p99:.1f} ms, worst {max(lags):.1f} ms"


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=15_000)
    count, dice, now = parser.parse_args().messages, random.Random(6), datetime.now(UTC)
    with tempfile.TemporaryDirectory() as folder:
        async with Memory(folder) as memory:
            for number in range(count):
                at = now - timedelta(days=120) * (1 - number / count)
                memory.record(dice.choice(CHATS), talk(dice), at=at)
            await memory.flush()
            print("idle:", await lag_during(asyncio.sleep(3)))
            print(f"all jobs on {count:,} new messages:", await lag_during(memory.heartbeat()))
            beats = []
            for _ in range(200):
                started = time.perf_counter()
                await memory.heartbeat()
                beats.append(time.perf_counter() - started)
            print(f"a heartbeat with nothing due: {statistics.median(beats) * 1000:.1f} ms")


if __name__ == "__main__":
    asyncio.run(main())
