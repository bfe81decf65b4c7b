import asyncio

import pytest

from openclaw_memory import Memory


@pytest.mark.parametrize(
    "calls", ["open open", "open close", "close open", "open close open", "open close close"]
)
async def test_concurrent_calls_take_turns_and_leave_no_task(workspace, calls):
    before, memory = asyncio.all_tasks(), Memory(workspace, heartbeat=True)
    await asyncio.gather(*(getattr(memory, call)() for call in calls.split()))
    assert memory.is_open == calls.endswith("open")
    await memory.close()
    assert asyncio.all_tasks() == before
