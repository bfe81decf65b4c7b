"""What is kept in RAM for each person, room, session or word is kept in a bounded cache."""

import asyncio
import gc
from collections import Counter, deque
from types import FunctionType, ModuleType

from benchmarks.bounds import is_bounded
from tests.support import direct, group

_SHARED = type, ModuleType, FunctionType, asyncio.AbstractEventLoop


def outside_caches(memory):
    """How many items its parts hold, by part."""
    found, seen, waiting = Counter(), set(), [("", memory)]
    while waiting:
        part, it = waiting.pop()
        is_capped = is_bounded(it) or (isinstance(it, deque) and it.maxlen)
        if id(it) in seen or isinstance(it, _SHARED) or is_capped:
            continue
        seen.add(id(it))
        found[part] += len(it) if isinstance(it, dict | list | set | deque) else 0
        if "openclaw_memory" in repr(type(it)) and hasattr(it, "__dict__"):
            waiting += ((f"{type(it).__name__}.{k}", v) for k, v in vars(it).copy().items())
        else:
            waiting += ((part, held) for held in gc.get_referents(it))
    return found


async def test_newcomers_leave_nothing_outside_the_caches(open_memory, clock):
    memory = await open_memory()

    async def after(newcomers):
        for n in map(str, newcomers):
            for chat in (direct(n, f"Person {n}"), group(f"-{n}", n, f"Person {n}")):
                memory.record(chat, text := f"I love word{n} tea. Do you?", id=n)
                await memory.context(chat, text, id=n)
                memory.record(chat, f"I do love word{n} tea.", role="assistant")
        await memory.flush()
        clock.advance(days=8)
        await memory.heartbeat()
        await memory.flush()
        return outside_caches(memory)

    before = await after(range(100, 105))
    growth = await after(range(105, 145)) - before
    del growth["Stats.latencies"]  # A histogram, whose few buckets fill by chance.
    assert before["Agents._open"] == 1, "the walk reaches the agent"
    assert {part: count for part, count in growth.items() if count >= 20} == {}
