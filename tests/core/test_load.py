"""What gives way when there is more to do than time."""

import asyncio
from threading import Event
from types import SimpleNamespace

import pytest

from openclaw_memory.runtime import heap
from openclaw_memory.store.follower import Follower
from openclaw_memory.store.tiers import tiers
from openclaw_memory.store.tiers.session import SessionFiles
from tests.support import ANA, agent_of, direct, files_holding, parts


async def test_no_reply_waits_while_files_are_drawn(open_memory, monkeypatch):
    memory = await open_memory(recall={"deadline_ms": 5000})
    await memory.flush()
    drawing, done, write = Event(), Event(), SessionFiles.write

    def slow(*args):
        drawing.set()
        done.wait(30)
        return write(*args)

    monkeypatch.setattr(SessionFiles, "write", slow)
    memory.record(ANA, "good morning")
    try:
        assert await asyncio.to_thread(drawing.wait, 10)
        memory.record(ANA, "the kayak is at pier nine")
        context = await memory.context(ANA, "where is the kayak?")
    finally:
        done.set()
    assert "pier nine" in context.recall
    assert not context.degraded


async def test_a_flush_under_steady_traffic_ends_and_gives_each_session_a_turn(
    memory, workspace, monkeypatch
):
    monkeypatch.setattr(tiers, "_SESSIONS_PER_SAVE", 2)
    database, save = parts(agent_of(memory)).store.database, tiers.Tiers.save

    def save_while_everyone_speaks(self):
        more = save(self)
        with database.write() as db:
            db.execute("UPDATE sessions SET drawn = -1")
        return more

    with monkeypatch.context() as patch:
        patch.setattr(tiers.Tiers, "save", save_while_everyone_speaks)
        for n in range(7):
            memory.record(direct(str(n)), f"the kayak is at pier{n}x", id="1")
        await memory.flush()
        assert len(list(workspace.glob(".openclaw/memory/sessions/*/index.json"))) == 7

        await memory.forget(chat=direct("5"), message_id="1")
        assert not files_holding(workspace, "pier5x")


@pytest.mark.parametrize(("first", "found"), [("where is the kayak?", 2), ("any trombones?", 0)])
async def test_look_ups_past_their_share_of_time_keep_to_their_own_session(
    memory, monkeypatch, first, found
):
    memory.record(direct("42", session="spring"), "the kayak is at pier nine")
    memory.record(ANA, "the kayak is red")
    await memory.flush()
    monkeypatch.setattr(Follower, "can_serve", lambda *_: False)
    monkeypatch.setattr(tiers, "_LINKS_SHARE", 1e-9)
    monkeypatch.setattr(tiers, "_LINKS_BURST", 1e-9)

    assert len((await memory.context(ANA, first)).hits) == found
    hits = (await memory.context(ANA, "where is the kayak?")).hits
    assert [hit.text for hit in hits] == ["the kayak is red"]


@pytest.mark.parametrize(("takes", "expected"), [(0.001, [0, 20, 40, 60]), (0.05, [0, 50])])
def test_a_heap_that_is_slow_to_trim_is_trimmed_less_often(monkeypatch, takes, expected):
    clock, trims = SimpleNamespace(now=0), []

    def trim(_):
        trims.append(clock.now)
        clock.now += takes * 0.999

    monkeypatch.setattr(heap, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(heap, "_trim", trim)
    monkeypatch.setattr(heap, "_due", 0)
    for clock.now in range(70):
        heap.trim_if_due()
    assert trims == expected
