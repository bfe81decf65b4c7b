"""What gives way when there is more to do than time."""

import asyncio
import gc
import sqlite3
import time
from collections import Counter
from contextlib import closing
from threading import Event, Thread
from types import SimpleNamespace

import pytest

from openclaw_memory.capture import writer
from openclaw_memory.core import precedence
from openclaw_memory.core.audience import audience_of
from openclaw_memory.core.chores import Chore
from openclaw_memory.journal.files import FileJournal
from openclaw_memory.runtime import heap
from openclaw_memory.store.database import Database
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


@pytest.mark.parametrize(
    ("takes", "waits", "expected"),
    [(0.001, 0, [0, 20, 40, 60]), (0.05, 0, [0, 50]), (0.001, 0.3, [0, 20, 40, 60])],
)
def test_only_a_heap_that_is_slow_to_trim_is_trimmed_less_often(
    monkeypatch, takes, waits, expected
):
    clock, trims = SimpleNamespace(now=0, spent=0), []

    def trim(_):
        trims.append(clock.now)
        clock.now += takes + waits
        clock.spent += takes * 0.999

    clocks = SimpleNamespace(monotonic=lambda: clock.now, thread_time=lambda: clock.spent)
    monkeypatch.setattr(heap, "time", clocks)
    monkeypatch.setattr(heap, "_trim", trim)
    monkeypatch.setattr(heap, "_CHORES", [heap._Paced(heap._hand_back, 3600)])
    for clock.now in range(20, 90):
        heap.tidy_if_due()
    assert [at - 20 for at in trims] == expected


async def test_full_collections_wait_for_the_saver_and_are_the_hosts_again_afterwards(
    open_memory, monkeypatch
):
    def full_collections():
        return gc.get_stats()[2]["collections"]

    monkeypatch.setattr(heap, "_CHORES", [])
    heap.resume_collections()
    memory, hosts = await open_memory(), gc.get_threshold()
    await memory.context(ANA, "hello")
    before = full_collections()
    for _ in range(hosts[2] + 1):
        gc.collect(1)
    kept = [[] for _ in range(len(gc.get_objects()))]
    assert kept and full_collections() == before

    heap._collect()
    assert (full_collections(), gc.get_threshold()) == (before + 1, hosts)
    await memory.context(ANA, "hello")
    await memory.close()
    assert gc.get_threshold() == hosts


def started(work):
    """In a thread. The event is set when it has ended."""
    ended = Event()
    Thread(target=lambda: (work(), ended.set()), daemon=True).start()
    return ended


@pytest.fixture
def patient(monkeypatch):
    for name in ("_TURN", "_HUNG", "_LONGEST_WAIT", "_BACKGROUND_WAIT"):
        monkeypatch.setattr(precedence, name, 60)
    monkeypatch.setattr(precedence._line, "background_until", 0)


in_background = precedence.background()(precedence.give_way)
in_turn = precedence.turn()(lambda: None)


@pytest.mark.parametrize("work", [in_background, in_turn])
def test_other_work_waits_until_a_turn_is_over(patient, work):
    with precedence.turn():
        assert started(precedence.give_way).wait(10)
        assert not (ended := started(work)).wait(0.05)
    assert ended.wait(10)


@pytest.mark.parametrize(
    ("work", "bound"),
    [
        (in_background, "_HUNG"),
        (in_background, "_BACKGROUND_WAIT"),
        (in_turn, "_TURN"),
        (in_turn, "_LONGEST_WAIT"),
    ],
)
def test_a_turn_that_hangs_stops_nobody(patient, monkeypatch, work, bound):
    monkeypatch.setattr(precedence, bound, 0.01)
    with precedence.turn():
        assert started(work).wait(10)


async def test_upkeep_waits_for_a_reply_and_an_explicit_call_does_not(memory, patient):
    memory.record(ANA, "the kayak is at pier nine")
    await memory.flush()
    with precedence.turn():
        beat = asyncio.create_task(memory.heartbeat())
        assert await memory.search(ANA, "kayak")
        assert not (await asyncio.wait([beat], timeout=0.3))[0]
    assert (await beat)["main"]["consolidate"]["status"] == "ok"


async def test_background_work_that_holds_up_a_flush_stops_for_no_reply(memory, patient):
    store, holding = parts(agent_of(memory)).store, Event()

    def draw():
        with store.file_lock(), precedence.background():
            holding.set()
            while not precedence._line.held_up:
                time.sleep(0.001)
            with precedence.turn():
                precedence.give_way()

    await memory.flush()
    drawn = started(draw)
    assert holding.wait(10)
    await asyncio.wait_for(memory.flush(), 30)
    assert drawn.wait(10)


def test_a_checkpoint_starts_a_long_log_again_and_fails_no_scrub(tmp_path):
    database = Database(tmp_path / "memory.db", "CREATE TABLE blobs (blob);")

    def log_after_writing(size):
        with database.write() as db:
            db.execute("INSERT INTO blobs VALUES (zeroblob(?))", (size,))
        return (tmp_path / "memory.db-wal").stat().st_size

    with closing(database):
        long = log_after_writing(10_000_000)
        database.checkpoint()
        assert log_after_writing(1) < long

        def other_checkpoint():
            with closing(sqlite3.connect(database.path, timeout=30)) as db:
                db.execute("PRAGMA wal_checkpoint(FULL)")

        with database.write():  # The other one waits for this, holding the lock on checkpoints.
            assert not started(other_checkpoint).wait(0.1)
            assert not (scrubbed := started(database.scrub)).wait(0.1)
        assert scrubbed.wait(10)


async def test_replies_that_have_piled_up_are_stored_before_other_chats(open_memory, monkeypatch):
    monkeypatch.setattr(Chore, "start", lambda self, delay: None)
    memory = await open_memory()
    its, chats = agent_of(memory)._writer, [direct(str(n)) for n in range(3)]
    for chat in chats:
        memory.record(chat, "good morning")
    settings = agent_of(memory).settings
    waits = asyncio.gather(*(its.wait_for(audience_of(chat, settings), 30) for chat in chats[1:]))
    await asyncio.sleep(0)
    monkeypatch.setattr(writer, "_YIELD_AFTER", 60)
    its.step()
    await waits
    assert its.queue.scopes() == ["person:telegram:0"]
    its.step()
    assert not its.queue


async def test_a_flush_looks_at_each_new_scope_a_fixed_number_of_times(open_memory, monkeypatch):
    looks, reseal = Counter(), FileJournal.reseal

    def counted(self, scope, seal):
        looks[scope] += 1
        return reseal(self, scope, seal)

    monkeypatch.setattr(FileJournal, "reseal", counted)
    monkeypatch.setattr(writer, "_BATCH", 2)
    monkeypatch.setattr(Follower, "look", lambda *_, **__: None)
    memory = await open_memory()
    for n in range(60):
        memory.record(direct(str(n)), "good morning")
    await memory.flush()
    assert max(count for scope, count in looks.items() if scope.startswith("person:")) < 10


async def test_a_person_with_no_page_has_no_file_that_vouches_for_one(memory, workspace):
    memory.record(direct("7"), "I think the weather is nice today")
    memory.record(direct("8"), "We went hiking with my sister last weekend")
    memory.record(direct("9"), "I am allergic to peanuts")
    await memory.flush()
    data = workspace / ".openclaw" / "memory"
    assert 0 < len(list(data.glob("drawn/*"))) == len(list(data.glob("scopes/*"))) < 3
