"""More agents than a process keeps open."""

import asyncio

import pytest

from openclaw_memory import Unavailable
from openclaw_memory.runtime import agents
from tests.support import agent_of, direct, files_holding, inside

NAMES = [f"a{number}" for number in range(9)]


@pytest.fixture(autouse=True)
def few_at_once(monkeypatch):
    monkeypatch.setattr(agents, "MAX_AGENTS", 4)


async def fill(memory, names=NAMES):
    for name in names:
        assert memory.record(direct("7", agent=name), "my secret is quokka77")
        await memory.flush()


def open_names(memory):
    return set(inside(memory).agents._open)


async def test_a_person_is_forgotten_in_them_all(memory, workspace):
    await fill(memory)
    assert (await memory.forget(person="telegram:7")).erased["message"] == len(NAMES)
    assert files_holding(workspace, "quokka77") == []
    assert len(open_names(memory)) == 4


async def test_upkeep_reaches_them_all_each_time(memory):
    await fill(memory)
    for _ in range(2):
        reports = await memory.heartbeat(force=True)
        assert set(reports) == {"main", *NAMES}
        assert {job["status"] for jobs in reports.values() for job in jobs.values()} == {"ok"}


async def test_one_that_made_room_opens_again_with_all_it_had(memory):
    await fill(memory)
    closed = min(set(NAMES) - open_names(memory))
    assert await memory.search(direct("7", agent=closed), "quokka77", kinds=["message"])


async def test_a_task_that_has_gone_through_them_all_keeps_none_open(memory):
    await fill(memory, ["a0"])
    gone_through = asyncio.Event()

    async def watch():
        assert [agent.name for agent in inside(memory).agents.opened()][-1] == "a0"
        gone_through.set()
        await asyncio.sleep(60)

    watching = asyncio.create_task(watch())
    await gone_through.wait()
    await fill(memory, NAMES[1:])
    watching.cancel()
    assert "a0" not in open_names(memory)


async def test_one_that_is_in_use_stays_open(memory):
    found, done = asyncio.Event(), asyncio.Event()

    async def use():
        agent = agent_of(memory, "busy")
        found.set()
        await done.wait()
        await agent.flush()

    using = asyncio.create_task(use())
    await found.wait()
    await fill(memory)
    assert "busy" in open_names(memory)
    done.set()
    await using


async def test_finding_main_lets_go_of_the_one_found_before(memory):
    agent_of(memory, "left")
    agent_of(memory, "main")
    await asyncio.create_task(fill(memory))
    assert "left" not in open_names(memory)


async def test_one_with_queued_messages_stays_open(memory, workspace, monkeypatch, faults):
    def fail(*_):
        raise OSError("the disk is away")

    with monkeypatch.context() as patch:
        for name in NAMES[:3]:
            patch.setattr(agent_of(memory, name).events, "append", fail)
            assert memory.record(direct("7", agent=name), f"kept by {name}")
        with pytest.raises(Unavailable, match="busy"):
            agent_of(memory, "further")
    await memory.close()
    assert all(files_holding(workspace, f"kept by {name}") for name in NAMES[:3])
