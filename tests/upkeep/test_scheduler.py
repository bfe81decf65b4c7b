import asyncio
import json
import logging
import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from openclaw_memory import ConfigError, Memory
from openclaw_memory.core.config.upkeep import next_run
from openclaw_memory.upkeep import upkeep
from openclaw_memory.upkeep.run import Job
from tests.support import ANA, direct
from tests.upkeep.models import FakeModel, facts, journalled, only

STATE = ".openclaw/memory/coremem-maintenance.json"


async def ran(memory, **options):
    return list((await memory.heartbeat(**options)).get("main", {}))


async def test_an_interval_holds_across_a_restart(open_memory, clock):
    memory = await open_memory(heartbeat=only("compress"))
    assert await ran(memory) == ["compress"]
    await memory.close()

    memory = await open_memory(heartbeat=only("compress"))
    clock.advance(hours=5, minutes=59)
    assert await memory.heartbeat() == {}
    clock.advance(minutes=1)
    assert await ran(memory) == ["compress"]
    assert await ran(memory, force=True) == ["compress"]


async def test_missed_runs_are_made_up_once(open_memory, clock):
    memory = await open_memory(heartbeat=only(compress="0 3 * * sun"))
    await memory.heartbeat()
    clock.advance(weeks=5)
    assert [await ran(memory), await ran(memory)] == [["compress"], []]


@pytest.mark.parametrize("first_day", ["2026-03-28", "2026-10-24"])
def test_cron_fires_once_a_day_through_a_clock_change(first_day):
    zone = ZoneInfo("Europe/Berlin")
    start = last = datetime.fromisoformat(first_day).replace(tzinfo=zone).astimezone(UTC)
    fired = []
    for step in range(3 * 24 * 4):
        now = start + timedelta(minutes=15 * step)
        if next_run("30 2 * * *", last, zone) <= now:
            fired.append((last := now).astimezone(zone))
    assert [time.day - fired[0].day for time in fired] == [0, 1, 2]
    assert fired[2].strftime("%H:%M") == "02:30"


async def test_a_run_dated_far_ahead_does_not_stop_upkeep(open_memory, clock):
    memory = await open_memory(heartbeat=only("compress"))
    clock.advance(days=900)
    await memory.heartbeat()
    clock.advance(days=-900)
    assert [await ran(memory), await ran(memory)] == [["compress"], []]


@pytest.mark.parametrize("schedule", ["6", "0h", "weekly", "61 * * * *", "", "0 0 31 2 *"])
def test_a_bad_schedule_is_explained(workspace, schedule):
    with pytest.raises(ConfigError, match=r"heartbeat\.compress.*interval"):
        Memory(workspace, {"heartbeat": {"compress": schedule}})


async def test_schedules_and_the_switch_are_per_agent(open_memory, clock):
    agents = {"fast": {"heartbeat": {"compress": "1h"}}, "idle": {"heartbeat": {"enabled": False}}}
    memory = await open_memory(heartbeat=only("compress"), agents=agents)
    memory.record(direct(1, agent="unlisted"), "hello there")
    assert set(await memory.heartbeat()) == {"main", "fast", "unlisted"}
    clock.advance(hours=1)
    assert set(await memory.heartbeat()) == {"fast"}


async def test_two_memories_never_run_the_same_job(open_memory, workspace, clock):
    started, finish = asyncio.Event(), asyncio.Event()

    async def slowly(_):
        started.set()
        await finish.wait()
        return []

    model = FakeModel(slowly)
    first = await open_memory(model=model, heartbeat=only("compress"))
    second = await open_memory(model=model, heartbeat=only("compress"))
    first.record(ANA, "The boiler check is on 3 May", at=clock.now - timedelta(days=9))
    running = asyncio.create_task(first.heartbeat())
    await started.wait()

    assert (await second.heartbeat())["main"]["compress"]["status"] == "busy"
    assert "boiler" in (await second.context(ANA, "when is the boiler check?")).recall
    finish.set()
    await running
    assert await second.heartbeat() == {}
    assert len(model.prompts) == len(journalled(workspace, kind="run")) == 1


async def test_the_journal_says_what_ran_when_the_state_file_cannot(open_memory, workspace):
    memory = await open_memory(heartbeat=only("compress"))
    memory.record(ANA, "The boiler check is on 3 May")
    await memory.heartbeat()
    (workspace / STATE).write_text('{"jobs": {"compress": ')
    shutil.rmtree(workspace / ".openclaw/memory/sessions")

    assert await memory.heartbeat() == {}
    assert len(journalled(workspace, kind="run")) == 1
    assert list(workspace.rglob("current.json")), "the local part still ran"
    assert json.loads((workspace / STATE).read_text())["jobs"]["compress"]["status"] == "ok"


async def test_a_failing_job_is_reported_and_retried_after_a_pause(
    open_memory, clock, faults, monkeypatch
):
    async def fail(_):
        raise RuntimeError("what someone wrote")

    monkeypatch.setattr(upkeep, "JOBS", (Job("compress", shared=fail),))
    memory = await open_memory()
    report = (await memory.heartbeat())["main"]["compress"]
    assert (report["status"], report["error"]) == ("failed", "RuntimeError")
    assert await memory.heartbeat() == {}
    clock.advance(minutes=15)
    assert await ran(memory) == ["compress"]


async def test_one_scopes_fault_stops_no_other_scope_or_job(memory, workspace, faults):
    (workspace / "memory").mkdir()
    (loop := workspace / "memory/2026-03-03.md").symlink_to(loop)
    memory.record(ANA, "I will fix the gate by Friday", at=datetime(2026, 1, 1, tzinfo=UTC))
    reports = (await memory.heartbeat())["main"]
    assert (reports["synthesise"]["status"], reports["maintain"]["status"]) == ("failed", "ok")
    assert [fact.working for fact in await facts(memory, ANA)] == [False]


async def test_an_unusable_workspace_does_not_fail_the_host(open_memory, workspace, faults):
    (workspace / ".openclaw").write_text("a file where the folder should be")
    await (await open_memory()).heartbeat()
    assert faults


async def test_the_heartbeat_can_run_by_itself(workspace):
    async with Memory(workspace, heartbeat=True), asyncio.timeout(60):
        while not (workspace / STATE).exists():
            await asyncio.sleep(0.01)


async def test_overdue_upkeep_is_logged(open_memory, clock, caplog):
    memory = await open_memory()
    memory.record(ANA, "hello there")
    await memory.close()
    clock.advance(days=2)
    with caplog.at_level(logging.WARNING, upkeep.log.name):
        await open_memory()
        async with asyncio.timeout(60):
            while "overdue" not in caplog.text:
                await asyncio.sleep(0.01)
    assert "heartbeat=True" in caplog.text
