"""What a release stored must open, whole, in every later one. Never regenerate these fixtures."""

import json
import shutil
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import pytest

from openclaw_memory import Memory
from openclaw_memory.core.records.events import Event, decode_event, encode_event
from tests.cli.running import Cli
from tests.facts.helpers import contents
from tests.support import ANA, BEN, OWNER, direct, files_holding, group, health, texts

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"
CLUB = group("-7", "42", "Ana")


def journal_lines(workspace):
    files = sorted(workspace.rglob("events/*/*.jsonl"))
    return [line for path in files for line in path.read_bytes().splitlines()]


def opened(workspace):
    return Memory(workspace, clock=lambda: datetime(2026, 2, 15, tzinfo=UTC))


async def knows_all_of_format_1(memory):
    assert (await health(memory))["messages"] == 11
    assert (await health(memory))["problems"] == []
    assert contents(memory, OWNER) == ["Never use emojis", "I moved to Porto"]
    assert contents(memory, OWNER, "historical") == ["I live in Graz"]
    assert await texts(memory, OWNER, "tiles", limit=1) == ["The tiles arrive on Tuesday"]
    assert "called Rui" in (await memory.context(OWNER, "hello")).boot
    assert "walnuts" in (await memory.context(ANA, "hello")).boot
    assert await texts(memory, ANA, "兽医") == ["周五要带猫去看兽医"]
    assert "old bridge" in (await memory.context(CLUB, "hello")).boot
    assert await texts(memory, direct("42", agent="scout"), "telescope")

    memory.record(ANA, "The zanzibar code opens the shed", id="3")
    memory.record(BEN, "I opted out, so zanzibar is not kept")
    await memory.flush()
    assert files_holding(memory.workspace, "zanzibar") == []


def test_every_field_of_every_event_is_still_read():
    lines = journal_lines(FORMAT_1)
    events = [decode_event(line) for line in lines]
    assert [json.loads(encode_event(event)) for event in events] == list(map(json.loads, lines))
    assert len({type(event) for event in events}) == 9 <= len(get_args(Event))


@pytest.mark.parametrize("upkeep", [False, True])
async def test_a_workspace_opens_whole(workspace, upkeep):
    shutil.copytree(FORMAT_1 / "workspace", workspace, dirs_exist_ok=True)
    async with opened(workspace) as memory:
        if upkeep:
            await memory.heartbeat(force=True)
        await knows_all_of_format_1(memory)
    assert set(journal_lines(FORMAT_1)) <= set(journal_lines(workspace))


async def test_an_export_imports_whole(workspace):
    (cli := Cli(workspace)).configure((FORMAT_1 / "workspace/.openclaw/memory.toml").read_text())
    cli("import", FORMAT_1 / "export.jsonl")
    async with opened(workspace) as memory:
        await knows_all_of_format_1(memory)
