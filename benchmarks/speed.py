"""How long a whole `context()` takes, beside what others need for the search alone.

The two sides of a comparison take turns, so that a busy machine slows both.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import timedelta
from inspect import isawaitable
from itertools import count, cycle, islice
from pathlib import Path
from statistics import median, quantiles

from benchmarks import datasets
from benchmarks.baselines import Fts5, Mem0, mem0_with
from benchmarks.datasets import Conversation, Line
from benchmarks.harness import Bench, bench_with, table

Timed = Callable[[str], object]

_LARGE, _SMALL, _SCOPES = 100_000, 600, 10_000
_QUERIES, _TURN = 300, 20


def run(data: Path) -> None:
    chats = [*datasets.locomo(data / "locomo"), *datasets.realtalk(data / "realtalk")]
    longest = max(datasets.locomo(data / "locomo"), key=lambda chat: len(chat.lines))
    small = replace(longest, lines=longest.lines[:_SMALL])

    async def measure() -> list[list[str]]:
        return [*await _large_scope(chats), await _small_scope(small), await _many_scopes(small)]

    header = ["Whole context(), ms", "p50 / p95", "Baseline", "p50 / p95", "Baseline ÷ product"]
    table("Recall speed", header, asyncio.run(measure()))


async def _large_scope(chats: list[Conversation]) -> list[list[str]]:
    lines = [line for chat in chats for line in chat.lines]
    start, step = lines[0].at, timedelta(minutes=5)
    repeated = [
        replace(line, id=str(n), at=start + n * step)
        for n, line in enumerate(islice(cycle(lines), _LARGE))
    ]
    asked = [question for chat in chats for question in chat.questions]
    large = Conversation("large", "group", repeated, asked[:: max(len(asked) // _QUERIES, 1)])
    fts5, ids = Fts5(repeated), count(_LARGE)
    async with bench_with([large]) as bench:

        async def append() -> None:
            bench.say(large, replace(lines[(n := next(ids)) % len(lines)], id=str(n), at=bench.now))
            await bench.memory.flush()

        ours, label = _context(bench, large), f"{_LARGE:,} messages in one scope"
        warm = await _compare(large, ours, lambda text: fts5.search(text, 100))
        live = await _compare(large, ours, lambda text: fts5.search(text, 100), before=append)
    return [
        _row(label, "FTS5, top 100", *warm),
        _row("The same, each just after a new message", "FTS5, top 100", *live),
    ]


async def _small_scope(small: Conversation) -> list[str]:
    label = f"{len(small.lines)} messages"
    async with bench_with([small]) as bench:
        if not Mem0.is_installed:
            ours, _ = await _compare(small, _context(bench, small), str)
            return [label, _spread(ours), "mem0 is not installed", "", ""]
        with mem0_with(small.lines) as mem0:
            times = await _compare(small, _context(bench, small), lambda q: mem0.search(q, 10))
    return _row(label, "mem0, top 10", *times)


async def _many_scopes(small: Conversation) -> list[str]:
    texts = cycle(small.lines)
    async with bench_with([small]) as alone, bench_with([small]) as crowded:
        for n in range(_SCOPES - 1):
            other = Conversation(f"other-{n}", "direct", [], [])
            for k, line in enumerate(islice(texts, 5)):
                crowded.say(other, Line(str(k), "user", line.text, line.at))
            if n % 200 == 0:
                await crowded.memory.flush()
        await crowded.memory.flush()
        times = await _compare(small, _context(crowded, small), _context(alone, small))
    return _row(f"{len(small.lines)} messages, among {_SCOPES:,} scopes", "The scope alone", *times)


def _context(bench: Bench, conversation: Conversation) -> Timed:
    chat = bench.asker(conversation)

    async def context(text: str) -> None:
        if (await bench.memory.context(chat, text)).degraded:
            raise SystemExit("a context was degraded, so its time says nothing")

    return context


async def _compare(
    conversation: Conversation,
    ours: Timed,
    theirs: Timed,
    before: Callable[[], Awaitable[None]] | None = None,
) -> tuple[list[float], list[float]]:
    queries = [question.text for question in conversation.questions]
    times: tuple[list[float], list[float]] = [], []
    for start in range(0, len(queries), _TURN):
        for call, taken in zip((ours, theirs), times, strict=True):
            for text in queries[start : start + _TURN]:
                if before and call is ours:
                    await before()
                began = time.perf_counter()
                if isawaitable(result := call(text)):
                    await result
                taken.append(1000 * (time.perf_counter() - began))
    return times


def _row(label: str, baseline: str, ours: list[float], theirs: list[float]) -> list[str]:
    return [label, _spread(ours), baseline, _spread(theirs), f"{median(theirs) / median(ours):.2f}"]


def _spread(times: Sequence[float]) -> str:
    return f"{median(times):.2f} / {quantiles(times, n=20)[-1]:.2f}"
