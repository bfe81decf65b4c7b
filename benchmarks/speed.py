"""How long a whole `context()` takes, beside what others need for the search alone.

The two sides of a comparison take turns, so that a busy machine slows both.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from importlib.util import find_spec
from inspect import isawaitable
from itertools import count, cycle, islice
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from typing import Any, Literal

from benchmarks import datasets
from benchmarks.baselines import Fts5, Mem0, Tantivy, mem0_with
from benchmarks.datasets import Conversation, Line, Question
from benchmarks.harness import Bench, bench_with, chat_in, table
from openclaw_memory import Chat, Memory

Timed = Callable[[str], object]

_LARGE, _SMALL, _SCOPES = 100_000, 600, 10_000
_TURN = 20


def run(data: Path) -> None:
    chats = [*datasets.locomo(data / "locomo"), *datasets.realtalk(data / "realtalk")]
    longest = max(datasets.locomo(data / "locomo"), key=lambda chat: len(chat.lines))
    small = replace(longest, lines=longest.lines[:_SMALL])
    rows, restarts = [], []

    async def measure() -> None:
        for kind, label in (("group", "a room"), ("direct", "a direct chat")):
            large = _repeated(chats, kind)
            with TemporaryDirectory() as workspace:
                rows.extend(await _large_scope(workspace, large, label))
                restarts.append([label, *_restart(workspace, large)])
        rows.append(await _small_scope(small, f"{_SMALL} messages"))
        if find_spec("onnxruntime"):
            local = {"provider": "local"}
            rows.append(await _small_scope(small, "The same, local encoder", embeddings=local))
        rows.append(await _many_scopes(small))

    asyncio.run(measure())
    header = ["Whole context(), ms", "p50 / p95", "Baseline", "p50 / p95", "Baseline ÷ product"]
    table("Recall speed", header, rows)
    header = [f"{_LARGE:,} messages in", "The first context", "Seconds from opening to a whole one"]
    table("After a restart", header, restarts)


def _repeated(chats: list[Conversation], kind: Literal["group", "direct"]) -> Conversation:
    """In a direct chat, whoever spoke first in each is the person, and the other is the bot."""
    lines = [
        replace(line, role="assistant")
        if kind == "direct" and line.speaker != chat.lines[0].speaker
        else line
        for chat in chats
        for line in chat.lines
    ]
    start, step = lines[0].at, timedelta(minutes=5)
    repeated = [
        replace(line, id=str(n), at=start + n * step)
        for n, line in enumerate(islice(cycle(lines), _LARGE))
    ]
    asked = list({it.text: it for chat in chats for it in chat.questions}.values())
    return Conversation("large", kind, repeated, asked)


async def _large_scope(workspace: str, large: Conversation, label: str) -> list[list[str]]:
    """No question is asked twice, so no memo of a request helps."""
    top, ids = partial(Fts5(large.lines).search, limit=100), count(_LARGE)
    async with bench_with([large], workspace=workspace) as bench:

        async def append() -> None:
            n = next(ids)
            bench.say(large, replace(large.lines[n - _LARGE], id=str(n), at=bench.now))
            await bench.memory.flush()

        ours = _context(bench, large)
        warm = await _compare(large.questions[0::4], ours, top)
        live = await _compare(large.questions[2::4], ours, top, before=append)
        idle = await _compare(large.questions[0::4], lambda _: ours("ok thanks"), top)
        rows = [
            _row(f"{_LARGE:,} messages in {label}", "FTS5, top 100", *warm),
            _row("The same, each just after a new message", "FTS5, top 100", *live),
            _row("The same for small talk, which searches nothing", "FTS5, top 100", *idle),
        ]
        if Tantivy.is_installed:
            native = partial(Tantivy(large.lines).search, limit=100)
            search = partial(bench.memory.search, bench.asker(large))
            times = await _compare(large.questions[3::4], search, native)
            rows.append(_row("The same, search() alone", "tantivy, top 100", *times))
    return rows


def _restart(workspace: str, large: Conversation) -> tuple[str, str]:
    asking = workspace, chat_in(large, "asker"), large.questions[1].text, large.asked_at
    with get_context("spawn").Pool(1) as fresh:
        is_whole, seconds = fresh.apply(_ask_until_whole, asking)
    return "whole" if is_whole else "degraded", f"{seconds:.2f}"


def _ask_until_whole(workspace: str, chat: Chat, text: str, now: datetime) -> tuple[bool, float]:
    """With the usual deadline, for a message that comes the moment that it is open."""

    async def ask() -> tuple[bool, float]:
        began, tries = time.perf_counter(), 1
        async with Memory(workspace, {"timezone": "UTC"}, clock=lambda: now) as memory:
            memory.record(chat, text, id=text)
            while (await memory.context(chat, text, id=text)).degraded:
                tries += 1
                await asyncio.sleep(0.05)
            return tries == 1, time.perf_counter() - began

    return asyncio.run(ask())


async def _small_scope(small: Conversation, label: str, **config: Any) -> list[str]:
    async with bench_with([small], **config) as bench:
        if not Mem0.is_installed:
            ours, _ = await _compare(small.questions, _context(bench, small), str)
            return [label, _spread(ours), "mem0 is not installed", "", ""]
        with mem0_with(small.lines) as mem0:
            top = partial(mem0.search, limit=10)
            times = await _compare(small.questions, _context(bench, small), top)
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
        times = await _compare(small.questions, _context(crowded, small), _context(alone, small))
    return _row(f"{len(small.lines)} messages, among {_SCOPES:,} scopes", "The scope alone", *times)


def _context(bench: Bench, conversation: Conversation) -> Timed:
    chat = bench.asker(conversation)

    async def context(text: str) -> None:
        if (await bench.memory.context(chat, text)).degraded:
            raise SystemExit("a context was degraded, so its time says nothing")

    return context


async def _compare(
    questions: Sequence[Question],
    ours: Timed,
    theirs: Timed,
    before: Callable[[], Awaitable[None]] | None = None,
) -> tuple[list[float], list[float]]:
    queries = [question.text for question in questions]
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
