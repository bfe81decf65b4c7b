import asyncio
import json
from datetime import UTC, datetime, timedelta

import pytest

from openclaw_memory import InvalidInput
from tests.upkeep.models import run_job

HOUR = timedelta(hours=1)
EARLIER = datetime(2026, 3, 4, 11, 30, tzinfo=UTC)


@pytest.fixture
def checks(memory):
    return memory.checks


@pytest.fixture
def path(workspace):
    (workspace / "memory").mkdir(exist_ok=True)
    return workspace / "memory" / "heartbeat-state.json"


async def test_a_check_is_due_until_it_is_recorded_and_again_later(checks, clock):
    assert await checks.is_due("mail", HOUR)
    await checks.record("mail")
    assert not await checks.is_due("mail", HOUR)
    assert await checks.is_due("calendar", HOUR) and await checks.is_due("mail", HOUR, agent="b")
    clock.advance(hours=1)
    assert await checks.is_due("mail", HOUR)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "state",
    [
        {"lastChecks": {"mail": EARLIER.timestamp(), "weather": None, "news": "soon"}},
        {"lastChecks": {"mail": int(EARLIER.timestamp() * 1000), "weather": 0}},
        {"last_mail_check": "2026-03-04T11:30:00Z"},
        {"last_mail_check": "2026-03-04T12:30:00+01:00", "lastChecks": {"mail": 1700000000}},
        {"last_mail_check": "2026-03-04 11:30"},
    ],
)
async def test_both_spellings_are_read(checks, path, state, encoding):
    path.write_text(json.dumps(state), encoding)
    assert await checks.last() == {"mail": EARLIER}


async def test_a_files_spelling_and_unknown_keys_are_kept(checks, path, memory, clock):
    path.write_text(json.dumps({"last_mail_check": None, "mood": {"café": [1]}}))
    await checks.record("calendar")
    await run_job(memory, "synthesise")
    assert json.loads(path.read_text()) == {
        "last_mail_check": None,
        "mood": {"café": [1]},
        "last_calendar_check": clock.now.isoformat(),
        "last_synthesis": clock.now.isoformat(),
    }


@pytest.mark.parametrize("damage", ['{"lastChecks": {"mail": 17', "[1, 2]", "[" * 100_000])
async def test_a_corrupt_file_is_set_aside_and_flagged(checks, path, damage):
    path.write_text(damage)
    assert await checks.is_due("mail", HOUR)
    await checks.record("mail")
    aside = path.with_name(json.loads(path.read_text())["recovered"]["from"])
    assert aside.read_text() == damage


async def test_checks_recorded_at_once_are_all_kept(checks):
    await asyncio.gather(*(checks.record(f"feed-{n}") for n in range(8)))
    assert len(await checks.last()) == 8


@pytest.mark.parametrize("name", ["", "a b", "x" * 65, None])
async def test_a_bad_name_is_refused(checks, name):
    with pytest.raises(InvalidInput, match="name"):
        await checks.record(name)
