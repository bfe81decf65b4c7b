"""SIGKILL at random moments. `make test-long` runs 200 rounds instead of a few."""

import asyncio
import json
import os
import random
import re
import sys
from collections import Counter

import pytest

from tests.faults import victim
from tests.support import files_holding, health, journalled, texts

ROUNDS = int(os.environ.get("KILL_ROUNDS", 4))
ROUNDS_PER_WORKSPACE = 10


async def start(*arguments):
    return await asyncio.create_subprocess_exec(
        sys.executable, *map(str, arguments), stdout=asyncio.subprocess.PIPE
    )


async def work_until_killed(workspace, name, seconds):
    """What the victim said, by kind: each marker, and when."""
    process = await start(victim.__file__, workspace, name)
    try:
        assert (await process.stdout.readline()).startswith(b"ready")
        await asyncio.sleep(seconds)
        assert process.returncode is None
    finally:
        process.kill()
    said = {"recorded": {}, "flushed": {}, "forgetting": {}, "forgot": {}}
    for line in (await process.communicate())[0].decode().split("\n")[:-1]:
        kind, marker, at = line.split()
        said[kind][marker] = float(at)
    return said


@pytest.mark.parametrize("first", range(0, ROUNDS, ROUNDS_PER_WORKSPACE))
async def test_what_was_flushed_is_there_once_and_what_was_forgotten_is_gone(
    open_memory, workspace, first
):
    rng, kept, oldest_loss = random.Random(first), set(), 0
    for round in range(first, min(first + ROUNDS_PER_WORKSPACE, ROUNDS)):
        said = await work_until_killed(workspace, round, 0.2 + rng.random())
        assert not [path for marker in said["forgot"] for path in files_holding(workspace, marker)]

        memory = await open_memory(**victim.CONFIG)
        await memory.flush()
        stored = Counter(event["message_id"] for event in journalled(workspace))
        recorded = list(said["recorded"])
        flushed = recorded[: max((recorded.index(m) + 1 for m in said["flushed"]), default=0)]
        kept |= set(flushed) - set(said["forgetting"])
        assert kept <= set(stored)
        assert set(stored.values()) <= {1}
        assert (await health(memory))["messages"] == len(stored)
        for marker in set(said["forgetting"]) - set(stored):  # Halfway is as good as done.
            assert files_holding(workspace, marker) == []
        for marker in rng.sample(sorted(stored), min(len(stored), 5)):
            assert marker in (await texts(memory, victim.chat_of(marker), marker))[0]
        await memory.close()

        kept |= set(stored)
        lost = set(recorded) - set(stored) - set(said["forgetting"])
        killed_at = max(said["recorded"].values(), default=0)
        oldest_loss = max([oldest_loss, *(killed_at - said["recorded"][m] for m in lost)])
    print(f"\nthe oldest unflushed message lost was {oldest_loss * 1000:.0f} ms old")


def telegram_export(path, count):
    messages = [
        {"id": n, "type": "message", "date_unixtime": str(1_700_000_000 + n * 60)}
        | {"from": "Ana", "from_id": "user42", "text": f"imported parcel number {n}"}
        for n in range(1, count + 1)
    ]
    export = {"name": "Club", "type": "private_supergroup", "id": 7, "messages": messages}
    path.write_text(json.dumps(export))
    return path


def importing(export, workspace):
    return start("-m", "openclaw_memory", "import", export, "--workspace", workspace)


@pytest.mark.parametrize("seed", range(max(ROUNDS // 10, 1)))
async def test_an_import_that_was_killed_is_finished_by_running_it_again(
    open_memory, workspace, tmp_path, seed
):
    export = telegram_export(tmp_path / "result.json", 6000)
    process = await importing(export, workspace)
    while process.returncode is None and not any(workspace.glob("**/events/room-*/*.jsonl")):
        await asyncio.sleep(0.005)
    await asyncio.sleep(random.Random(seed).random() / 5)
    if process.returncode is None:
        process.kill()
    await process.communicate()

    process = await importing(export, workspace)
    await process.communicate()
    assert process.returncode == 0
    assert len(journalled(workspace)) == (await health(await open_memory()))["messages"] == 6000


WRITER = """
import asyncio, sys
from openclaw_memory import Chat, Memory

async def main(workspace, name):
    chat = Chat("room", "group", "main", "telegram", "-1", name)
    async with Memory(workspace) as memory:
        for n in range(100):
            memory.record(chat, f"parcel {name}x{n}", id=f"{name}x{n}")
            memory.record(chat, f"parcel allx{n}", id=f"allx{n}")
            await (memory.heartbeat(force=True) if n == 50 else memory.flush() if n % 10 == 0
                   else asyncio.sleep(0.01))
    sys.exit(str(memory.guard.failures) if memory.guard.failures else 0)

asyncio.run(main(*sys.argv[1:]))
"""


async def test_four_processes_and_the_command_line_lose_and_double_nothing(
    open_memory, workspace, tmp_path
):
    processes = [await start("-c", WRITER, workspace, name) for name in "abcd"]
    processes.append(await importing(telegram_export(tmp_path / "result.json", 100), workspace))
    await asyncio.gather(*(process.communicate() for process in processes))
    assert [process.returncode for process in processes] == [0] * 5

    memory = await open_memory()
    assert len(journalled(workspace)) == (await health(memory))["messages"] == 600
    room = victim.Chat("room", "group", "main", "telegram", "-1")
    found = re.findall(r"\w+x\d+", " ".join(await texts(memory, room, "parcel", limit=1000)))
    assert sorted(found) == sorted(f"{who}x{n}" for who in [*"abcd", "all"] for n in range(100))
