"""Agents share their Memory's threads, and leave the host's alone."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from openclaw_memory.core import threads
from openclaw_memory.core.chores import Chore, Timer
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.store.database import Database
from tests.support import ANA, agent_of, direct, everything_in, files_holding


def started_since(before):
    return [thread.name for thread in threading.enumerate() if thread not in before]


async def test_many_agents_share_a_few_threads_that_end_on_closing(open_memory):
    before = set(threading.enumerate())
    memory = await open_memory()
    for number in range(40):
        assert memory.record(direct("7", agent=f"a{number}"), "the ferry is at six")
    await memory.flush()
    assert sum(name.endswith(("writer", "saver", "timer")) for name in started_since(before)) <= 17
    await memory.close()
    async with asyncio.timeout(30):
        while started_since(before):
            await asyncio.sleep(0.01)


async def test_an_agent_whose_disk_hangs_holds_up_no_other(open_memory, monkeypatch):
    memory, stuck = await open_memory(), direct("7", agent="stuck")
    release, take = threading.Event(), Database._take

    def hang(database):
        if "stuck" in database.path.parts:
            release.wait(60)
        return take(database)

    monkeypatch.setattr(Database, "_take", hang)
    agent = agent_of(memory, "stuck")
    waiting = [memory.context(stuck, "anything?") for _ in range(50)]
    waiting += [agent.call(agent.events.scopes) for _ in range(50)]
    waiting = asyncio.gather(*waiting)
    try:
        await asyncio.sleep(0.05)
        async with asyncio.timeout(15):
            memory.record(ANA, "the ferry is at six")
            context = await memory.context(ANA, "when is the ferry?")
            assert await memory.search(ANA, "ferry")
        assert not context.degraded
        assert "at six" in everything_in(context)
        assert not waiting.done()
    finally:
        release.set()
        await waiting


async def test_the_hosts_executor_is_not_used(open_memory):
    (executor := ThreadPoolExecutor()).shutdown()
    asyncio.get_running_loop().set_default_executor(executor)
    memory = await open_memory()
    memory.record(ANA, "the ferry is at six")
    assert not (await memory.context(ANA, "the ferry?")).degraded
    await memory.heartbeat(force=True)
    assert (await memory.forget(person="telegram:42")).erased["message"] == 1
    await memory.close()


async def test_busy_lanes_take_turns_and_keep_their_order():
    pool, done, release = threads.Pool("test", 1, patience=0), [], threading.Event()
    first, second = threads.Lane(pool, 1), threads.Lane(pool, 1)
    calls = [first.run(release.wait)]
    calls += [first.run(lambda n=n: done.append(n)) for n in (1, 2, 3)]
    calls.append(second.run(lambda: done.append("other")))
    calls = asyncio.gather(*calls)
    await asyncio.sleep(0)
    release.set()
    await calls
    assert done == ["other", 1, 2, 3]


async def test_work_that_missed_its_time_is_never_begun():
    lane, release, done = threads.Lane(threads.Pool("test", 1, 0), 1), threading.Event(), []
    now = asyncio.get_running_loop().time
    assert await lane.run_until(release.wait, now() + 0.01) is None
    assert await lane.run_until(lambda: done.append("late"), now() + 0.01) is None
    await asyncio.sleep(0)
    release.set()
    assert await lane.run(lambda: done) == []


async def test_a_timeout_of_the_work_itself_is_not_taken_for_lateness():
    def time_out():
        raise TimeoutError("the lock is held")

    lane, until = (
        threads.Lane(threads.Pool("test", 1, 0), 1),
        asyncio.get_running_loop().time() + 60,
    )
    with pytest.raises(TimeoutError, match="the lock"):
        await lane.run_until(time_out, until)


def test_a_lane_outlives_a_loop_that_closed_while_it_worked():
    lane = threads.Lane(threads.Pool("test", 1, 0), 1)
    begun, release = threading.Event(), threading.Event()

    async def leave():
        waiting = asyncio.create_task(lane.run(lambda: (begun.set(), release.wait())))
        await asyncio.sleep(0)
        assert begun.wait(30)
        waiting.cancel()

    asyncio.run(leave())
    release.set()
    assert asyncio.run(lane.run(lambda: "done")) == "done"


async def test_a_chore_woken_while_it_runs_goes_round_again():
    rounds = threading.Semaphore(0)
    asks = [0, 0.001]

    def step():
        if asks:
            chore.wake(asks.pop())
        rounds.release()

    chore = Chore(Timer(), threads.Pool("test", 2, 0), step, every=3600)
    chore.start(0)
    assert all(rounds.acquire(timeout=30) for _ in range(3))
    await chore.stop(30)
    chore.wake(0)
    assert not rounds.acquire(timeout=0.05)


def test_a_write_inside_a_read_is_refused(tmp_path):
    database = Database(tmp_path / "memory.db", "")
    with database.read(), pytest.raises(RuntimeError, match="inside read"), database.write():
        pass
    with database.write() as outer, database.read(), database.write() as inner:
        assert inner is outer
    database.close()


async def test_a_failure_from_before_closing_drops_nothing(memory, workspace, monkeypatch, faults):
    failing, release = threading.Event(), threading.Event()

    def fail_slowly(*_):
        failing.set()
        release.wait(60)
        raise OSError("the disk is away")

    with monkeypatch.context() as patch:
        patch.setattr(agent_of(memory).events, "append", fail_slowly)
        memory.record(ANA, "the ferry is at six")
        assert failing.wait(60)
    asyncio.get_running_loop().call_later(0.1, release.set)
    await memory.close()
    assert files_holding(workspace, "ferry is at six")


async def test_a_new_agents_first_reply_waits_for_its_views(memory, monkeypatch):
    check = FileJournal.check_format
    monkeypatch.setattr(FileJournal, "check_format", lambda it: (time.sleep(0.1), check(it)))
    assert not (await memory.context(direct("7", agent="new"), "hello")).degraded
