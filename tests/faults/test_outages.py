"""A disk or lock that fails for a while: replies go on, losses are counted, and service resumes."""

import ctypes
import json
import os
import resource
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from openclaw_memory import Unavailable
from openclaw_memory.core import disk
from tests.support import ANA, BEN, agent_of, health, texts


@contextmanager
def full_disk():
    """No file may grow, which the kernel enforces as it would for want of space."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


async def test_on_a_full_disk_messages_wait_and_the_overflow_is_counted(
    open_memory, workspace, faults, caplog
):
    (workspace / "AGENTS.md").write_text("Be brief.")
    memory = await open_memory(capture={"queue_messages": 20})
    memory.record(ANA, "parcel zero went by ferry")
    await memory.flush()
    with full_disk():
        accepted = sum(memory.record(ANA, f"parcel {n}") for n in range(25))
        assert memory.record(BEN, "a flood elsewhere leaves room for me")
        context = await memory.context(ANA, "what went by ferry?")
        with pytest.raises(Unavailable, match="journal cannot be written"):
            await memory.flush()

    assert context.degraded
    assert "Be brief." in context.boot
    assert "parcel zero" in context.recall
    await memory.flush()
    report = await health(memory)
    assert (accepted, report["messages"]) == (10, 12)
    assert report["dropped_by_reason"] == {"queue_full": 15}
    assert report["failures"]["journal"] >= 2
    assert caplog.text.count("journal failed; repeats are only counted") == 1
    assert not (await memory.context(ANA, "what went by ferry?")).degraded


async def test_what_cannot_be_stored_by_closing_time_is_counted(memory, faults):
    stats = agent_of(memory).stats
    with full_disk():
        memory.record(ANA, "one")
        memory.record(BEN, "two")
        await memory.close()
    assert stats.dropped == {"unwritable": 2}


READ_ONLY_BOT = """
import asyncio, json, sys
from openclaw_memory import Chat, Memory

async def main(workspace):
    chat = Chat("dm:42", "direct", platform="telegram", sender_id="42")
    async with Memory(workspace, {"recall": {"deadline_ms": 20_000}}, heartbeat=True) as memory:
        memory.record(chat, "a new parcel")
        context = await memory.context(chat, "what went by ferry?")
        await memory.heartbeat(force=True)
        print(json.dumps([context.boot, context.recall, context.degraded, memory.guard.failures]))

asyncio.run(main(sys.argv[1]))
"""


def obey_permissions():
    """Root may write anywhere until it gives up CAP_DAC_OVERRIDE."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(24, 1) == 0


@pytest.mark.parametrize("used_before", [False, True])
async def test_with_a_read_only_workspace_the_bot_still_replies(
    open_memory, workspace, used_before
):
    (workspace / "AGENTS.md").write_text("Be brief.")
    if used_before:
        memory = await open_memory()
        memory.record(ANA, "parcel zero went by ferry")
        await memory.close()
    paths = [workspace, *workspace.rglob("*")]
    for path in paths:
        path.chmod(0o500)
    try:
        command = [sys.executable, "-c", READ_ONLY_BOT, workspace]
        bot = subprocess.run(command, capture_output=True, text=True, preexec_fn=obey_permissions)
    finally:
        for path in paths:
            path.chmod(0o700)

    assert bot.returncode == 0, bot.stderr
    boot, recall, degraded, failures = json.loads(bot.stdout)
    assert "Be brief." in boot
    assert ("parcel zero" in recall) == used_before
    assert degraded
    assert failures["journal"] >= 1
    assert bot.stderr.count("journal failed") == 1


@contextmanager
def database_lock(data):
    with closing(sqlite3.connect(data / "memory.db", timeout=30)) as db:
        db.execute("BEGIN IMMEDIATE")
        yield


def journal_lock(data):
    return disk.lock(data / "locks" / "journal", 30)


@pytest.mark.parametrize("lock", [database_lock, journal_lock])
async def test_a_held_lock_holds_no_caller_and_writes_land_afterwards(open_memory, workspace, lock):
    memory = await open_memory(recall={"deadline_ms": 3000})
    memory.record(ANA, "parcel zero went by ferry")
    await memory.flush()
    with lock(workspace / ".openclaw" / "memory"):
        assert memory.record(ANA, "parcel one went by rail")
        context = await memory.context(ANA, "which parcel went by ferry?")
    assert context.degraded
    assert "parcel zero" in context.recall
    assert len(await texts(memory, ANA, "parcel")) == 2


async def test_a_clock_that_jumps_loses_nothing(memory, clock):
    for n, days in enumerate((0, -400, 4000, -3600)):
        clock.advance(days=days)
        memory.record(ANA, f"parcel {n}")
        assert not (await memory.context(ANA, "which parcel?")).degraded
        await memory.heartbeat()
    assert len(await texts(memory, ANA, "parcel")) == 4
