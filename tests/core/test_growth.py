"""Neither more people, rooms, sessions and words nor more threads grow the process for good."""

import asyncio
import gc
import os
import platform
import subprocess
import sys
from collections import Counter, deque
from types import FunctionType, ModuleType

import pytest

from benchmarks.bounds import is_bounded
from tests.support import direct, group

_SHARED = type, ModuleType, FunctionType, asyncio.AbstractEventLoop
_LISTS_ARENAS = """
import ctypes, sys, threading
from openclaw_memory import Memory
Memory(sys.argv[1])
together = threading.Barrier(9)
for _ in range(8):
    threading.Thread(target=lambda: (bytearray(9000), together.wait())).start()
together.wait()
ctypes.CDLL(None).malloc_stats()
"""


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


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc has these arenas")
@pytest.mark.parametrize(
    ("named", "arenas"),
    [({}, 2), ({"MALLOC_ARENA_MAX": "5"}, 5), ({"GLIBC_TUNABLES": "glibc.malloc.arena_max=4"}, 4)],
)
def test_threads_share_two_heaps_unless_the_host_names_a_number(tmp_path, named, arenas):
    usual = {k: v for k, v in os.environ.items() if not k.startswith(("MALLOC_", "GLIBC_"))}
    command = [sys.executable, "-c", _LISTS_ARENAS, tmp_path]
    listed = subprocess.check_output(command, env=usual | named, stderr=subprocess.STDOUT)
    assert listed.count(b"Arena ") == arenas
